import subprocess
from pathlib import Path

import pytest
from rig import Rig


@pytest.fixture
def rig(tmp_path, monkeypatch):
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    made = Rig(tmp_path)
    yield made
    made.close()


@pytest.fixture
def three_gpus(rig, monkeypatch):
    """They can be listed, and run nothing."""
    source = Path(__file__).with_name("listing_driver.cpp")
    subprocess.run(
        ["g++", "-shared", "-fPIC", source, "-o", rig.folder / "libcuda.so.1"], check=True
    )
    monkeypatch.setenv("LD_LIBRARY_PATH", str(rig.folder))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,1,7")
    monkeypatch.setenv("TUNER_CONFINEMENT", "none")  # The stand-in writes beside itself.


@pytest.fixture(params=["chat", "anthropic", "responses"])
def kind(request):
    return request.param
