"""Chains that are computed in strips, against ONNX Runtime."""

import json

import mxlstm
import numpy as np
import pytest
from onnx_tools import make_model, normal
from support import run_tool

from benchmarks.engines import load_onnxruntime

WEIGHTS = {
    "a": normal(16, 16, 3) / 7,
    "b": normal(16, 16, 5) / 9,
    "d": normal(16, 1, 4),
    "m": normal(16, 16) / 4,
}
CHAINS = {
    "residual": """c = Conv<pads = [2, 2], dilations = [2]>(x, a) r = Relu(c)
        e = Conv<pads = [4, 0]>(r, b) y = Add(e, r)""",
    "strips of nothing but padding": """c = Conv<pads = [1, 1]>(x, a)
        y = Conv<pads = [23, 19]>(c, b)""",
    "strides": """c = Conv<pads = [2, 2], strides = [3]>(x, b)
        p = MaxPool<kernel_shape = [2], strides = [2], ceil_mode = 1>(c)
        y = Conv<auto_pad = "SAME_UPPER", strides = [2], group = 16>(p, d)""",
    "transposed": """c = ConvTranspose<strides = [3], pads = [1, 2]>(x, b)
        y = Conv<pads = [1, 1]>(c, a)""",
    "joined and sliced": """c = Conv<pads = [3, 3]>(x, a) e = Conv<pads = [4, 4]>(x, b)
        j = Concat<axis = 1>(c, e)
        y = Slice(j, #[8, 1], #[24, -1], #[1, 2], #[1, 3])""",
    "an average that counts its window": """c = Conv<pads = [1, 1]>(x, a)
        y = AveragePool<kernel_shape = [3], pads = [1, 1]>(c)""",
    "attention": """t = Transpose<perm = [0, 2, 1]>(x) q = MatMul(t, m) s = MatMul(q, x)
        p = Softmax(s) y = MatMul(p, t)""",
}


def serialize(chain):
    used = {name: w for name, w in WEIGHTS.items() if f", {name})" in CHAINS[chain]}
    return make_model(CHAINS[chain], "float[N, 16, T] x", **used).SerializeToString()


@pytest.mark.parametrize("chain", CHAINS)
def test_narrow_strips(chain):
    model = serialize(chain)
    session = mxlstm.InferenceSession(model, flags=["--strip-width=5"])
    assert session.get_ir("optimized").count("mx.strips") == 1
    for batch, length in (1, 1), (1, 5), (2, 6), (1, 30), (3, 101), (0, 9):
        feeds = {"x": normal(batch, 16, length)}
        (expected,) = load_onnxruntime(model, feeds, 1)()
        (y,) = session.run(None, feeds)
        np.testing.assert_allclose(y, expected, 1e-4, 2e-5, strict=True)


def test_a_long_chain_is_the_same_on_any_threads():
    model, feeds = serialize("residual"), {"x": normal(2, 16, 50_001)}
    one, two = (
        mxlstm.InferenceSession(model, threads=threads).run(None, feeds)[0]
        for threads in (1, 2)
    )
    np.testing.assert_array_equal(one, two)
    np.testing.assert_allclose(one, load_onnxruntime(model, feeds, 1)()[0], 1e-4, 2e-5)


@pytest.mark.parametrize(("flags", "grows"), [([], False), (["--strip-width=0"], True)])
def test_the_workspace_does_not_grow(tmp_path, flags, grows):
    library, x = tmp_path / "model.so", tmp_path / "x.npy"
    mxlstm.compile(serialize("residual"), library, flags=flags)
    sizes = []
    for length in 50_000, 500_000:
        np.save(x, np.zeros((1, 16, length), np.float32))
        arguments = [f"--input=x={x}", "--benchmark", "--json", "--seconds=0"]
        report = run_tool("mx-run", library, *arguments).stdout
        sizes.append(json.loads(report)["workspace_bytes"])
    assert (sizes[1] > 1.2 * sizes[0]) == grows
