"""--precision, against ONNX Runtime's float32 and against NumPy."""

import json
import re

import ml_dtypes
import mxlstm
import numpy as np
import onnx
import pytest
from layers import make_layer, measure_error, run_onnxruntime
from session_models import normal, parse
from support import run_tool

#: The relative error of one layer. Far less shows that nothing was narrowed.
BOUNDS = {"f16": 1e-3, "bf16": 5e-3, "int8": 1e-2}
precisions = pytest.mark.parametrize("precision", BOUNDS)


def assert_narrowed(got, expected, precision):
    assert BOUNDS[precision] / 30 < measure_error(got, expected) < BOUNDS[precision]


@precisions
def test_error_of_a_long_stream_does_not_grow(precision):
    random = np.random.default_rng(0)
    model = make_layer(random, "LSTM", (100_000, 1, 41), 70)
    feeds = {"x": random.standard_normal((100_000, 1, 41), np.float32)}
    got = mxlstm.InferenceSession(model, precision=precision).run(None, feeds)[0]
    expected = run_onnxruntime(model, feeds)[0]
    for part in [slice(1000), slice(-1000, None)]:
        assert_narrowed(got[part], expected[part], precision)


def test_lstm_of_any_shape():
    random = np.random.default_rng(0)
    model = make_layer(random, "LSTM", ("T", "N", 41), 70)
    session = mxlstm.InferenceSession(model, precision="int8")
    for steps, batch in [(9, 1), (4, 7), (3, 2)]:
        feeds = {"x": random.standard_normal((steps, batch, 41), np.float32)}
        got, expected = session.run(None, feeds)[0], run_onnxruntime(model, feeds)[0]
        assert_narrowed(got, expected, "int8")


@precisions
def test_nan_silence_and_outliers(precision):
    random = np.random.default_rng(0)
    model = make_layer(random, "LSTM", (5, 6, 41), 70)
    session = mxlstm.InferenceSession(model, precision=precision)
    # One row never affects another, whatever it holds.
    x = random.standard_normal((5, 6, 41), np.float32)
    plain = session.run(None, {"x": x})[0]
    x[2, 1, 40], x[:, 2], x[1, 3, 0], x[3, 4, 7] = np.nan, 0, 1e30, -np.inf
    got, expected = session.run(None, {"x": x})[0], run_onnxruntime(model, {"x": x})[0]
    np.testing.assert_array_equal(got[:, :, [0, 5]], plain[:, :, [0, 5]])
    np.testing.assert_array_equal(got[:2, :, 1], plain[:2, :, 1])
    assert np.isnan(got[2:, :, 1]).all()
    assert measure_error(got[:, :, 2], expected[:, :, 2]) < BOUNDS[precision]
    # An outlier saturates each gate, unless its weight rounds to nothing.
    for step, row in [(1, 3), (3, 4)]:
        assert np.isfinite(got[:, :, row]).all()
        assert (abs(got - expected)[step, 0, row] < 0.02).mean() > 0.9


def test_bidirectional_gru_on_two_threads():
    random = np.random.default_rng(1)
    model = make_layer(random, "GRU", (6, 5, 130), 150, directions=2)
    feeds = {"x": random.standard_normal((6, 5, 130), np.float32)}
    session = mxlstm.InferenceSession(model, precision="int8", threads=2)
    got, expected = session.run(None, feeds)[0], run_onnxruntime(model, feeds)[0]
    assert_narrowed(got, expected, "int8")


def make_products():
    """Returns a model with an output for each kind of product, and its inputs."""
    graph = """products (float[3, 5, 130] x, float[2, 66, 9] image, float[2, 100] h)
        => (float[3, 5, 70] wide, float[2, 96, 5] conv, float[2, 100] cell,
            float[3, 5, 7] small) {
        wide = MatMul(x, w)
        conv = Conv<group = 2, pads = [1, 1], strides = [2]>(image, taps, bias)
        steps = Constant<value = int64 {2}>()
        cell = Loop<body = step (int64 t, bool go, float[2, 100] old)
            => (bool again, float[2, 100] new) {
            again = Identity(go)
            sum = MatMul(old, r)
            new = Tanh(sum)
        }>(steps, "", h)
        small = MatMul(x, few)
    }"""
    shapes = {"w": (130, 70), "taps": (96, 33, 3), "bias": (96,), "r": (100, 100)}
    random = np.random.default_rng(2)
    weights = {
        name: random.uniform(-0.1, 0.1, shape).astype(np.float32)
        for name, shape in {**shapes, "few": (130, 7)}.items()
    }
    feeds = {"x": normal(3, 5, 130), "image": normal(2, 66, 9), "h": normal(2, 100)}
    return parse(graph, **weights).SerializeToString(), weights, feeds


@pytest.mark.parametrize(
    ("precision", "backend"),
    [("f16", "halide"), ("bf16", "loops"), ("int8", "halide"), ("int8", "loops")],
)
def test_each_kind_of_product(precision, backend):
    model, _, feeds = make_products()
    session = mxlstm.InferenceSession(model, precision=precision, backend=backend)
    *narrowed, small = zip(session.run(None, feeds), run_onnxruntime(model, feeds))
    for got, expected in narrowed:
        assert_narrowed(got, expected, precision)
    np.testing.assert_allclose(*small, atol=1e-5)


@pytest.mark.parametrize(
    ("precision", "target", "instruction"),
    [
        ("f16", "avx2", "vcvtph2ps"),
        ("bf16", "avx512-bf16", "vdpbf16ps"),
        ("int8", "avx2", "vpmaddwd"),
        ("int8", "avx512-vnni", "vpdpbusd"),
        ("int8", "avx-vnni", "vpdpbusd"),
        ("int8", "neon-dot", "sdot"),
    ],
)
def test_instructions(precision, target, instruction, tmp_path):
    path = tmp_path / "layer.onnx"
    path.write_bytes(make_layer(np.random.default_rng(0), "LSTM", (2, 4, 3), 64))
    flags = [f"--precision={precision}", f"--target={target}", "--emit=asm"]
    # There is one for each gate at least.
    assert run_tool("mx-compile", path, *flags).stdout.count(f"\t{instruction}\t") >= 4


@pytest.mark.parametrize(
    ("precision", "target", "unrolled"),
    [("f32", "avx2", True), ("f16", "avx512", True), ("f16", "avx2", False)],
)
def test_a_lone_row_is_unrolled_where_registers_allow(
    precision, target, unrolled, tmp_path
):
    path = tmp_path / "layer.onnx"
    path.write_bytes(make_layer(np.random.default_rng(0), "LSTM", (2, 1, 3), 64))
    flags = [f"--precision={precision}", f"--target={target}", "--emit=kernels"]
    kernels = run_tool("mx-compile", path, *flags).stdout
    assert bool(re.search(r'halide.split .+ "k\d*" into', kernels)) == unrolled


def narrow_for(folder, model, precision, target):
    """A target's form of a product is plain linalg, so any processor can run it."""
    source, narrowed = folder / "model.onnx", folder / f"{target}.mlir"
    source.write_bytes(model)
    imported = run_tool("mx-translate", "--import-onnx", source).stdout
    flag = f"--reduce-precision=precision={precision} target={target}"
    run_tool("mx-opt", flag, "-o", narrowed, input=imported)
    return mxlstm.InferenceSession(narrowed, backend="loops")


def test_bytes_agree_on_every_target(tmp_path):
    model, _, feeds = make_products()
    first, *others = (
        narrow_for(tmp_path, model, "int8", target).run(["wide", "conv"], feeds)
        for target in ["avx2", "avx512-vnni", "neon-dot"]
    )
    assert_narrowed(first[0], run_onnxruntime(model, feeds)[0], "int8")
    for other in others:
        np.testing.assert_equal(other, first)


def test_pairs_of_bfloat16(tmp_path):
    model, weights, feeds = make_products()
    session = narrow_for(tmp_path, model, "bf16", "avx512-bf16")
    x, w = (
        array.astype(ml_dtypes.bfloat16).astype(float)
        for array in (feeds["x"], weights["w"])
    )
    np.testing.assert_allclose(session.run(None, feeds)[0], x @ w, atol=1e-5)


def test_named_nodes_stay_in_float32():
    model, _, feeds = make_products()
    options = {"precision": "int8", "backend": "loops"}
    session = mxlstm.InferenceSession(model, keep_f32=["wide", "cell"], **options)
    wide, conv, cell, _ = zip(session.run(None, feeds), run_onnxruntime(model, feeds))
    np.testing.assert_allclose(*wide, atol=1e-5)
    np.testing.assert_allclose(*cell, atol=1e-5)
    assert_narrowed(*conv, "int8")
    with pytest.raises(mxlstm.CompileError, match="cannot keep 'taps'"):
        mxlstm.InferenceSession(model, keep_f32=["taps"], **options)


def test_nodes_are_named_by_wildcards():
    model, _, feeds = make_products()
    flags = ["--node-precision=*=int8", "--node-precision=co?v=f16"]
    session = mxlstm.InferenceSession(model, keep_f32="w*", flags=flags)
    wide, conv, cell, _ = zip(session.run(None, feeds), run_onnxruntime(model, feeds))
    np.testing.assert_allclose(*wide, atol=1e-5)
    assert_narrowed(*conv, "f16")
    assert_narrowed(*cell, "int8")


@pytest.mark.parametrize("stage", ["imported", "lowered", "optimized"])
def test_precisions_survive_in_a_file(stage, tmp_path):
    model, _, feeds = make_products()
    options = {"precision": "int8", "keep_f32": "wide"}
    session = mxlstm.InferenceSession(
        model, flags="--node-precision=conv=f16", **options
    )
    path = tmp_path / "model.mlir"
    run_tool("mx-opt", "--cse", "-o", path, input=session.get_ir(stage))
    again = mxlstm.InferenceSession(path).run(None, feeds)
    wide, conv, cell, _ = zip(again, run_onnxruntime(model, feeds))
    np.testing.assert_allclose(*wide, atol=1e-5)
    assert_narrowed(*conv, "f16")
    assert_narrowed(*cell, "int8")


def test_uneven_terms_are_balanced():
    sizes = np.geomspace(0.1, 10, 128, dtype=np.float32)
    x, w = normal(16, 128) * sizes, normal(128, 96, seed=1) / sizes[:, None]
    model = parse("g (float[N, 128] x) => (float[N, 96] y) { y = MatMul(x, w) }", w=w)
    session = mxlstm.InferenceSession(model.SerializeToString(), precision="int8")

    def round_plainly(matrix, axis):
        step = abs(matrix).max(axis, keepdims=True) / 127
        return np.round(matrix / step) * step

    plain = measure_error(round_plainly(x, 1) @ round_plainly(w, 0), x @ w)
    assert measure_error(session.run(None, {"x": x})[0], x @ w) < plain / 3


def test_gradient_is_as_close_as_the_output():
    model = make_layer(np.random.default_rng(3), "LSTM", (4, 2, 96), 96)
    state = np.zeros((1, 2, 96), np.float32)
    feeds = {"x": normal(4, 2, 96), "d_y": normal(4, 1, 2, 96, seed=1)}
    got, expected = (
        mxlstm.InferenceSession(
            model, mode="adjoint", wrt=["x"], precision=precision, backend="loops"
        ).run(["d_x"], {**feeds, "d_h": state, "d_c": state})[0]
        for precision in ["int8", "f32"]
    )
    assert_narrowed(got, expected, "int8")


def test_compare(tmp_path):
    model, weights, feeds = make_products()
    path = tmp_path / "model.onnx"
    path.write_bytes(model)
    for index, value in enumerate(feeds.values()):
        onnx.save_tensor(
            onnx.numpy_helper.from_array(value), tmp_path / f"input_{index}.pb"
        )
    flags = [path, "--data", tmp_path, "--backend=loops", "--compare", "--seconds=0"]
    done = run_tool(
        "mx-run", *flags, "--precision=int8", "--json", "--output-dir", tmp_path
    )
    report = json.loads(done.stdout)["comparison"]
    for index, expected in enumerate(run_onnxruntime(model, feeds)):
        got, errors = (
            np.load(tmp_path / f"output_{index}.npy"),
            report["outputs"][index],
        )
        assert errors["max_error"] == pytest.approx(abs(got - expected).max(), abs=1e-5)
        assert errors["relative_error"] == pytest.approx(
            measure_error(got, expected), abs=1e-5
        )
    # More is saved than weights of 16 bits could.
    count = sum(weights[name].size for name in ["w", "taps", "r"])
    assert report["f32_bytes"] - report["bytes"] > 2 * count
    assert "needs a --precision" in run_tool("mx-run", *flags, status=1).stderr
