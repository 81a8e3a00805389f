import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fastal
from fastal._kernels import AVAILABLE_ISAS, use_isa

# Idle threads of OpenBLAS and OpenMP spin, and would starve pytest's other workers,
# which inherit these.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "fastal",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FASTAL_EXAMPLES", 50)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fastal")


@pytest.fixture(params=AVAILABLE_ISAS)
def isa(request):
    """Run the test once on each instruction set that this CPU has."""
    with use_isa(request.param):
        yield request.param


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("FASTAL_DATA"):
        pytest.skip("set FASTAL_DATA to the folder of data sets")
    return Path(os.environ["FASTAL_DATA"])


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """Return a function from a model's name to its embedder, or else to a skip."""

    def embedder(model, X):
        try:
            cache = tmp_path_factory.getbasetemp() / "vectors"
            return fastal.Embedder(model, cache=cache).fit(X)
        except (ImportError, OSError) as error:
            if os.environ.get("FASTAL_MODELS"):
                raise
            pytest.skip(f"the pretrained model cannot be had: {error}")

    return embedder
