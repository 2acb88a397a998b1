"""The dnnl device against ONNX Runtime."""

import mxlstm
import numpy as np
import onnx
import pytest
from device_models import get_offloaded, run_reference, run_stack, stack
from session_models import assert_close, normal, parse
from support import ROOT, TOOLS, run_command, run_tool

pytestmark = pytest.mark.skipif(
    not (TOOLS.parent / "lib/mx/devices/dnnl.json").exists(), reason="no oneDNN"
)


def check(model, feeds, offloaded):
    session = mxlstm.InferenceSession(
        model.SerializeToString(), device="dnnl", backend="loops"
    )
    assert sum(get_offloaded(session), []) == offloaded
    for feed in feeds:
        assert_close(session.run(None, feed), run_reference(model, feed))
    return session


@pytest.mark.parametrize(
    ("kind", "gates", "attributes", "offloaded"),
    [
        ("LSTM", 4, "", True),
        ("GRU", 3, "", True),
        ("GRU", 3, ", linear_before_reset = 1", True),
        ("RNN", 1, "", True),
        ("LSTM", 4, ", input_forget = 1", False),
        ("RNN", 1, ', activations = ["Relu", "Relu"]', False),
    ],
)
def test_recurrence(kind, gates, attributes, offloaded):
    graph = f"""g (float[t, n, 3] x, float[2, n, 5] h)
        => (float[t, 2, n, 5] y, float[2, n, 5] last) {{
        y, last = {kind}<hidden_size = 5, direction = "bidirectional"{attributes}>
            (x, w, r, b, "", h)
    }}"""
    model = parse(
        graph,
        w=normal(2, gates * 5, 3, seed=1) / 2,
        r=normal(2, gates * 5, 5, seed=2) / 2,
        b=normal(2, gates * 10, seed=3),
    )
    feeds = [{"x": normal(t, n, 3), "h": normal(2, n, 5)} for t, n in [(4, 2), (1, 7)]]
    session = check(model, feeds, [kind, kind] if offloaded else [])

    h = normal(2, 2, 5)
    assert_close(session.run(["last"], {"x": normal(0, 2, 3), "h": h}), [h])
    with pytest.raises(mxlstm.ModelError):
        session.run(None, {"x": normal(1, 3, 3), "h": h})


@pytest.mark.parametrize(
    ("x", "nodes", "w", "offloaded"),
    [
        ((2, 3, 4), "y = MatMul(x, w)", (4, 6), ["MatMul"]),
        ((2, 1, 3, 4), "y = MatMul(x, w)", (5, 4, 6), ["MatMul"]),
        ((3, 4), "y = MatMul(x, w)", (4,), ["MatMul"]),
        ((3, 4), "y = MatMul(w, x)", (3,), ["MatMul"]),
        ((3, 4), "y = Gemm<transB = 1>(x, w, b)", (6, 4), ["Gemm"]),
        ((3, 4), "p = MatMul(x, w) y = Add(b, p)", (4, 6), ["Dense"]),
        ((3, 4), "p = MatMul(x, w) s = Add(p, b) y = Tanh(s)", (4, 6), ["Dense"]),
        ((3, 4), "p = MatMul(x, w) s = Add(p, b) y = Relu(s)", (4, 6), ["Dense"]),
        ((3, 4), "p = MatMul(x, w) y = Add(p, p)", (4, 6), ["MatMul"]),
        (
            (2, 4, 9),
            "y = Conv<strides = [2], pads = [1, 2]>(x, w, b)",
            (6, 4, 3),
            ["Conv"],
        ),
        ((2, 4, 9), "y = Conv(x, w)", (6, 4, 1), ["Conv"]),
        (
            (2, 4, 7, 8),
            "y = Conv<group = 2, dilations = [2, 1], pads = [1, 0, 0, 1]>(x, w, b)",
            (6, 2, 2, 3),
            ["Conv"],
        ),
        ((2, 6, 5, 5), "y = Conv<group = 6>(x, w, b)", (6, 1, 3, 1), ["Conv"]),
    ],
)
def test_product_or_convolution(x, nodes, w, offloaded):
    sizes = ", ".join(["n", *map(str, x[1:])])
    model = parse(
        f"g (float[{sizes}] x) => (float[] y) {{ {nodes} }}", w=normal(*w), b=normal(6)
    )
    clean, spoilt = normal(*x, seed=1), normal(*x, seed=2)
    spoilt.flat[0] = np.nan
    check(model, [{"x": clean}, {"x": spoilt}], offloaded)


def test_twin_layers_are_separate_operators():
    graph = """g (float[n, 2, 5] x) => (float[] a, float[] b, float[] c, float[] d) {
        p = MatMul(x, w1)  s = Add(p, bias)  a = Tanh(s)
        q = MatMul(x, w2)  t = Add(q, bias)  b = Sigmoid(t)
        c = Conv<pads = [1, 1]>(x, f1, bias)
        d = Conv<pads = [1, 1]>(x, f2, bias)
    }"""
    weights = {f"w{i}": normal(5, 3, seed=i) for i in (1, 2)}
    filters = {f"f{i}": normal(3, 2, 3, seed=i) for i in (1, 2)}
    model = parse(graph, bias=normal(3), **weights, **filters)
    check(model, [{"x": normal(4, 2, 5)}], ["Dense", "Dense", "Conv", "Conv"])


def test_only_its_models_need_onednn(tmp_path):
    onnx.save(stack(1), tmp_path / "m.onnx")
    for device in ("dnnl", "pipeline"):
        flags = f"m.onnx --backend loops --device {device} -o m.so"
        run_tool("mx-compile", *flags.split(), cwd=tmp_path)
        needed = run_command("ldd", tmp_path / "m.so").stdout
        assert ("libdnnl" in needed) == (device == "dnnl")
    assert "libdnnl" not in run_command("ldd", TOOLS / "mx-compile").stdout


def test_two_archives_stream_from_c(tmp_path):
    model = stack(2)
    onnx.save(model, tmp_path / "m.onnx")
    for name, device in [("first", "dnnl"), ("second", "dnnl"), ("third", "pipeline")]:
        flags = f"m.onnx --state next=state --device {device} -o {name}.a"
        run_tool("mx-compile", *flags.split(), cwd=tmp_path)
    run_command(
        *["clang-22", "-std=c11", "-Wall", "-Werror", "-I.", f"-I{ROOT / 'include'}"],
        *[ROOT / "test/python/stream_models.c", "first.a", "second.a", "third.a"],
        *[TOOLS.parent / "lib/libMxAsync.a", "-ldnnl", "-lgomp", "-lstdc++", "-lm"],
        cwd=tmp_path,
    )
    printed = run_command(tmp_path / "a.out").stdout.split()
    expected, _ = run_stack(model, np.full((5, 1, 1, 8), 0.5, np.float32))
    firsts = [output[0, 0, 0] for output in expected]
    np.testing.assert_allclose([float(x) for x in printed], firsts * 3, atol=1e-5)
