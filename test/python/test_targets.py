"""Each --target computes a layer rightly, on an emulated processor of that kind."""

import machines
import numpy as np
import pytest
from layers import make_layer, measure_error, run_onnxruntime
from machines import MACHINES, needs_emulators

pytestmark = needs_emulators


def run_emulated(folder, target, model, x, *flags):
    (outputs,) = machines.compute(MACHINES[target], folder, model, [[x]], *flags)
    return outputs[0].ravel()


@pytest.mark.parametrize("target", ["sse2", "avx2", "neon"])
@pytest.mark.parametrize(("kind", "batch"), [("LSTM", 7), ("GRU", 1)])
def test_layer(target, kind, batch, tmp_path):
    random = np.random.default_rng(0)
    x = random.standard_normal((5, batch, 41), np.float32)
    model = make_layer(random, kind, x.shape, 70)
    y = run_emulated(tmp_path, target, model, x, "--threads=2")
    np.testing.assert_allclose(
        y, run_onnxruntime(model, {"x": x})[0].ravel(), atol=1e-5
    )


@pytest.mark.parametrize(
    ("target", "precision", "bound"),
    [("sse2", "f16", 1e-3), ("avx2", "int8", 1e-2), ("neon-dot", "int8", 1e-2)],
)
def test_lower_precision(target, precision, bound, tmp_path):
    random = np.random.default_rng(0)
    x = random.standard_normal((5, 4, 41), np.float32)
    model = make_layer(random, "LSTM", x.shape, 64)
    y = run_emulated(tmp_path, target, model, x, f"--precision={precision}")
    assert measure_error(y, run_onnxruntime(model, {"x": x})[0].ravel()) < bound
