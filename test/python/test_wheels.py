"""Each way of installing the last commit, in a fresh virtual environment.

Each builds from scratch, so they run only under `make test-wheels`.
"""

import os
import shutil
import subprocess
import venv
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import onnxruntime
import pytest
from session_models import feed, recurrent

pytestmark = pytest.mark.skipif(
    not os.environ.get("MX_TEST_WHEELS"), reason="run make test-wheels"
)

CHECK = """if True:
    import sys, mxlstm, numpy as np
    from mxlstm.text import Tokenizer
    feed = {name: np.load(f"{name}.npy") for name in "xh"}
    y = mxlstm.InferenceSession(sys.argv[1]).run(None, feed)[0]
    np.testing.assert_allclose(y, np.load("y.npy"), atol=1e-5)
    assert len(Tokenizer(regex="[a-z]").tokenize("a-b")) == 2
"""


@pytest.fixture
def run(tmp_path):
    """Runs a new environment's programs, in a folder with a checkout and a model."""
    venv.create(tmp_path / "venv", with_pip=True)
    root = Path(__file__).parents[2]
    subprocess.run(["git", "clone", "-q", root, tmp_path / "checkout"], check=True)
    onnx.save(recurrent(), tmp_path / "model.onnx")
    y = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed())[0]
    for name, array in {**feed(), "y": y}.items():
        np.save(tmp_path / name, array)

    def run(program, *arguments, check=True):
        command = [tmp_path / "venv" / "bin" / program, *arguments]
        environment = {**os.environ, "PYTHONPATH": ""}
        return subprocess.run(command, cwd=tmp_path, env=environment, check=check)

    return run


def install_wheel(run, folder, project):
    run("pip", "wheel", "--no-deps", project)
    run("pip", "install", *folder.glob("*.whl"))


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_compiler(run, tmp_path, way):
    if way == "wheel":
        install_wheel(run, tmp_path, "./checkout")
    else:
        run("pip", "install", f"git+{(tmp_path / 'checkout').as_uri()}")
    shutil.rmtree(tmp_path / "checkout")

    run("mx-translate", "--import-onnx", "model.onnx", "-o", "model.mlir")
    run("mx-opt", "model.mlir", "--convert-lstm-to-linalg", "-o", "lowered.mlir")
    run("mx-compile", "lowered.mlir", "-o", "model.so")
    run("mx-run", "model.so", "--input", "x=x.npy", "--input", "h=h.npy")
    for model in "model.onnx", "model.so":
        run("python", "-c", CHECK, model)


def test_the_runtime_alone(run, tmp_path):
    install_wheel(run, tmp_path, "./checkout/python/runtime")
    shutil.rmtree(tmp_path / "checkout")

    mxlstm.compile(tmp_path / "model.onnx", tmp_path / "model.so")
    run("python", "-c", CHECK, "model.so")
    assert run("python", "-c", CHECK, "model.onnx", check=False).returncode == 1
    assert run("pip", "show", "halide", check=False).returncode == 1
