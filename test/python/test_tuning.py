"""mx-compile --tune. Which schedule wins is the machine's affair."""

import re
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import parse_model, run_tool

WEIGHTS = np.random.default_rng(0).integers(-3, 4, (8, 16)).astype(np.float32)
COMPILE = ["mx-compile", "product.onnx", "-o", "product.so"]
SHAPE = "--shape=x=12x8"


@pytest.fixture(autouse=True)
def product(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = parse_model("(float[N, 8] x) => (float[N, 16] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS, "w"))
    onnx.save(model, "product.onnx")


def test_the_saved_choice_gives_the_same_library():
    log = run_tool(*COMPILE, SHAPE, "--tune=inf", "--chunk-rows=7").stderr
    assert re.findall(r"^--(\S+):", log, re.M) == [f"tile-rows={n}" for n in "4632"]
    assert "of the time" in log
    kept = ["0", *re.findall(r"=(\d+): .*, kept", log)][-1]
    flags = Path("product.tuning").read_text().split()
    assert flags == ["--chunk-rows=7", f"--tile-rows={kept}"]

    x = np.arange(96, dtype=np.float32).reshape(12, 8)
    tuned = Path("product.so").read_bytes()
    (y,) = mxlstm.InferenceSession(tuned).run(None, {"x": x})
    np.testing.assert_array_equal(y, x @ WEIGHTS)
    run_tool(*COMPILE, SHAPE, "@product.tuning")
    assert Path("product.so").read_bytes() == tuned


def test_nothing_is_tried_without_time():
    log = run_tool(*COMPILE, SHAPE, "--tune=0").stderr
    assert {line.split(": ")[1] for line in log.splitlines()} == {"no time left"}
    assert "--tile-rows=0" in Path("product.tuning").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tune"], "input 'x' needs a --shape"),
        (["--tune=soon"], "expected a number of seconds"),
        (["--tune=-1"], "expected a number of seconds"),
        (["--tune", "--emit=asm"], "cannot go with --emit"),
        (["--tune", "--backend=loops"], "cannot go with --backend=loops"),
    ],
)
def test_refusals(flags, message):
    assert message in run_tool(*COMPILE, *flags, status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["product.onnx"]
