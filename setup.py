"""Build one abi3 extension module for each ``.pyx`` file in ``fastal/_kernels``."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("fastal/_kernels")
SRC = KERNELS / "src"
CHECKED = os.environ.get("FASTAL_BOUNDSCHECK") == "1"
CLANG_CL = sys.platform == "win32" and os.environ.get("CC") == "clang-cl"

if sys.platform == "win32":
    FLAGS, LIBRARIES = ["/O2", "/std:c11", "/fp:precise"], []
    FLAGS += ["/clang:-O3", "/clang:-ffp-contract=off"] if CLANG_CL else []
else:
    # A fused multiply-add rounds once, so allowing it would make CPUs disagree.
    FLAGS = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    FLAGS += ["-O1", "-g1"] if CHECKED else ["-O3", "-g0"]
    FLAGS += ["-fvisibility=hidden"]
    # Unless libm is named, glibc binds `log` to its old, slower version.
    LIBRARIES = ["m"]


class Build(build_ext):
    """Builds the modules side by side, and on Windows honours ``CC=clang-cl``."""

    def build_extensions(self) -> None:
        """Set up the compiler, and build."""
        # An editable install drops this setting if it is given as an option.
        self.parallel = self.parallel or os.cpu_count()
        if CLANG_CL:  # unlike MSVC, it vectorises each function for its own target
            self.compiler.initialize()
            self.compiler.cc = "clang-cl"
        super().build_extensions()


def extension(pyx: Path) -> Extension:
    """Describe the module made of ``NAME.pyx`` and the C in ``src/NAME/``."""
    folder = SRC / pyx.stem
    headers = [*SRC.glob("*.h"), *SRC.glob("simd/*.h"), *folder.glob("*.h")]
    return Extension(
        f"fastal._kernels.{pyx.stem}",
        sources=[path.as_posix() for path in [pyx, *sorted(folder.glob("*.c"))]],
        # Listing the .pyx here keeps it in the sdist.
        depends=[path.as_posix() for path in [pyx, *headers]],
        include_dirs=[SRC.as_posix()],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        libraries=LIBRARIES,
        extra_compile_args=FLAGS,
        py_limited_api=True,
    )


setup(
    ext_modules=cythonize(
        [extension(pyx) for pyx in sorted(KERNELS.glob("*.pyx"))],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    cmdclass={"build_ext": Build},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
