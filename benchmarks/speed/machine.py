"""What the other tables were measured on."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

import fastal
from benchmarks.harness import Row
from benchmarks.speed._setting import Setting
from fastal._kernels import AVAILABLE_ISAS, isa
from fastal._kernels.cpu import cpu_name
from fastal._parallel import thread_count

LIBRARIES = """numpy scikit-learn lightgbm catboost onnxruntime tl2cgen ydf faiss-cpu
scikit-activeml modAL-python sentence-transformers"""


def measure(setting: Setting) -> Iterator[Row]:
    """Yield the processor, and the versions of fastal and its peers."""
    import xgboost  # it has two names on the package index

    versions = {"fastal": fastal.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES.split()}
    versions["xgboost"] = xgboost.__version__
    name = cpu_name() or platform.machine()
    yield {
        "machine": f"{name}, {thread_count(-1)} cores, {AVAILABLE_ISAS[isa()]}",
        "versions": ", ".join(map(" ".join, versions.items())),
    }
