"""Derivatives of ONNX models, through the tools and the Python package."""

import subprocess
import sys
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import pytest
from derivatives import check_derivatives, in_sweep, like, run
from session_models import feed, normal, parse, recurrent

ROOT = Path(__file__).parents[2]
GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
BOTH = 'direction = "bidirectional"'


def make_layer(kind, attributes, dtype=np.float64):
    """Returns a ragged layer that has every input, and a feed."""
    rng = np.random.default_rng(0)
    real = "double" if dtype == np.float64 else "float"
    d = 2 if "bidirectional" in attributes else 1
    rows, states = GATES[kind] * 3, ["h", "c"] if kind == "LSTM" else ["h"]
    shapes = {"w": (d, rows, 2), "r": (d, rows, 3), "b": (d, 2 * rows), "p": (d, 9)}
    if kind != "LSTM":
        del shapes["p"]
    ends = ", ".join(f"{real}[{d}, N, 3] y{s}" for s in states)
    graph = f"""layer ({real}[T, N, 2] x, int32[N] n,
                       {", ".join(f"{real}[{d}, N, 3] {s}" for s in states)})
        => ({real}[T, {d}, N, 3] y, {ends}) {{
        y, {", ".join(f"y{s}" for s in states)} =
            {kind}<{attributes}>
            (x, w, r, b, n, {", ".join(states)} {", p" if "p" in shapes else ""})
    }}"""
    weights = {n: rng.uniform(-0.7, 0.7, s).astype(dtype) for n, s in shapes.items()}
    shapes = {"x": (6, 4, 2)} | dict.fromkeys(states, (d, 4, 3))
    inputs = {n: rng.standard_normal(s).astype(dtype) for n, s in shapes.items()}
    model = parse(graph, **weights).SerializeToString()
    return model, inputs | {"n": np.int32([6, 0, 3, 1])}


@pytest.mark.parametrize(
    ("kind", "attributes", "checkpoint"),
    [
        ("LSTM", 'direction = "reverse", clip = 1.5', False),
        ("GRU", "linear_before_reset = 1", True),
        in_sweep("LSTM", f"{BOTH}, input_forget = 1", True),
        in_sweep(
            "LSTM",
            f"""{BOTH}, activations = ["HardSigmoid", "Elu", "Softsign",
                                       "Softplus", "LeakyRelu", "ScaledTanh"],
                activation_alpha = [0.2, 0.9, 0.1, 1.2],
                activation_beta = [0.5, 0.7]""",
            False,
        ),
        in_sweep("GRU", BOTH, False),
        in_sweep("RNN", f'{BOTH}, activations = ["Relu", "ThresholdedRelu"]', False),
    ],
)
def test_layer(kind, attributes, checkpoint):
    model, inputs = make_layer(kind, attributes)
    assert check_derivatives(model, inputs, ["*"], checkpoint) != 0


OPERATORS = {
    "convolutions": (
        """a = Conv<strides = [2], pads = [1, 2], group = 2>(x, k1, bias)
           y = ConvTranspose<strides = [2], dilations = [2]>(a, k2)""",
        {"k1": (4, 2, 3), "bias": (4,), "k2": (4, 2, 2)},
    ),
    "pools": (
        """a = MaxPool<kernel_shape = [3], pads = [1, 1]>(x)
           b = AveragePool<kernel_shape = [2], pads = [1, 0]>(a)
           scales = Constant<value = float[3] {1, 1, 1.5}>()
           y = Resize<mode = "linear">(b, "", scales)""",
        {},
    ),
    "normalisations": (
        """a = LayerNormalization(x, gain, bias)
           b = InstanceNormalization(a, scale, scale)
           c = Softmax<axis = 1>(b)
           y = LogSoftmax(c)""",
        {"gain": (6,), "bias": (6,), "scale": (4,)},
    ),
    "reductions": (
        """one = Constant<value = int64 {1}>()
           three = Constant<value = int64[1] {3}>()
           a = CumSum(x, one)
           b, where = TopK(a, three)
           c = ReduceLogSumExp(b)
           d = ReduceProd(b)
           e = ReduceL2(x)
           f = ReduceMax(x)
           y = Sum(c, d, e, f)""",
        {},
    ),
    "movement": (
        """ids = Constant<value = int64[3] {2, -1, 2}>()
           pads = Constant<value = int64[6] {0, 1, 2, 0, 0, 1}>()
           twice = Constant<value = int64[3] {1, 2, 1}>()
           a = Gather<axis = 1>(x, ids)
           b = Pad<mode = "reflect">(a, pads)
           c = Tile(b, twice)
           d = PRelu(c, slope)
           y = Softplus(d)""",
        {"slope": (9,)},
    ),
}


@pytest.mark.parametrize(
    "family", ["convolutions", *map(in_sweep, list(OPERATORS)[1:])]
)
def test_operators(family):
    rng = np.random.default_rng(0)
    nodes, shapes = OPERATORS[family]
    model = parse(
        f"graph (double[N, 4, 6] x) => (double[?, ?, ?] y) {{ {nodes} }}",
        **{name: rng.standard_normal(shape) for name, shape in shapes.items()},
    )
    x = rng.standard_normal((2, 4, 6))
    assert check_derivatives(model.SerializeToString(), {"x": x}, ["*"]) != 0


@pytest.mark.parametrize("checkpoint", [False, in_sweep(True)])
def test_halves_equal_the_reference_adjoint(checkpoint):
    model, inputs = make_layer("GRU", "hidden_size = 3", np.float32)
    whole = mxlstm.InferenceSession(model, mode="adjoint", wrt="*", backend="loops")
    forward, backward = (
        mxlstm.InferenceSession(model, mode=mode, wrt="*", checkpoint=checkpoint)
        for mode in ("forward", "backward")
    )
    for steps in (6, 0):
        cut = inputs | {"x": inputs["x"][:steps], "n": inputs["n"].clip(0, steps)}
        saved = run(forward, cut)
        outputs = {name: saved.pop(name) for name in ("y", "yh")}
        rng = np.random.default_rng(1)
        seeds = {f"d_{name}": like(rng, value) for name, value in outputs.items()}
        found = outputs | run(backward, cut | saved | seeds)
        for name, expected in run(whole, cut | seeds).items():
            np.testing.assert_allclose(found[name], expected, atol=1e-5, err_msg=name)

    with pytest.raises(mxlstm.Error, match="is not from a forward pass"):
        run(backward, inputs | saved | seeds)
    with pytest.raises(mxlstm.Error, match="'d_y' must have the shape"):
        run(whole, inputs | seeds)


@pytest.mark.parametrize("kind", ["RNN", in_sweep("LSTM")])
def test_hessian_vector_product(kind, tmp_path):
    """The tangent of an adjoint is checked against differences of gradients."""
    model, inputs = make_layer(kind, "hidden_size = 3")
    first = mxlstm.InferenceSession(model, mode="adjoint", wrt="r", backend="loops")
    gradient = tmp_path / "gradient.mlir"
    gradient.write_text(first.get_ir("differentiated").replace('"d_', '"grad_'))
    rng = np.random.default_rng(1)
    inputs["grad_y"] = rng.standard_normal((6, 1, 4, 3))
    for state in sorted(inputs.keys() & {"h", "c"}):
        inputs[f"grad_y{state}"] = like(rng, inputs[state])
    assert check_derivatives(gradient, inputs, ["r", "x"]) != 0


def test_weight_gradient_over_several_blocks():
    graph = "dense (float[T, N, 5] x) => (float[T, N, 19] y) { y = MatMul(x, w) }"
    model = parse(graph, w=normal(5, 19)).SerializeToString()
    session = mxlstm.InferenceSession(model, mode="adjoint", wrt="w")
    for rows in [(101, 7), (3, 300), (1, 1), (0, 4), (4, 0)]:
        x, seed = normal(*rows, 5, seed=1), normal(*rows, 19, seed=2)
        expected = np.einsum("tni,tnh->ih", x, seed, dtype=np.float64)
        found = run(session, {"x": x, "d_y": seed})["d_w"]
        np.testing.assert_allclose(found, expected, atol=2e-4)


def test_signature():
    model = recurrent().SerializeToString()
    session = mxlstm.InferenceSession(
        model, mode="adjoint", wrt=["r", "x"], backend="loops"
    )
    assert [p.name for p in session.get_inputs()] == ["x", "h", "r", "d_y", "d_next"]
    assert [p.name for p in session.get_outputs()] == ["y", "next", "d_r", "d_x"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "adjoint", "wrt": ["x", "v*"]}, r"with respect to 'v\*'"),
        ({"wrt": "v"}, "with respect to 'v'"),
        ({"mode": "tangent", "checkpoint": True}, "only an adjoint takes checkpoints"),
        ({"mode": "backward", "state": {"next": "h"}}, "--state cannot go with"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(mxlstm.CompileError, match=message):
        mxlstm.InferenceSession(recurrent().SerializeToString(), **options)


def test_saving_weights(tmp_path):
    source, copy = tmp_path / "source.onnx", tmp_path / "copy.onnx"
    onnx.save(recurrent(), source, save_as_external_data=True, size_threshold=0)
    session = mxlstm.InferenceSession(source, wrt="w", backend="loops")
    weights = {"w": normal(1, 5, 3, seed=7)}
    session.save_onnx(copy, weights)
    assert onnx.load(copy, load_external_data=False).graph.initializer[1].raw_data
    expected = session.run(None, feed() | weights)
    found = mxlstm.InferenceSession(copy, backend="loops").run(None, feed())
    np.testing.assert_allclose(found[0], expected[0], atol=1e-6)

    before = copy.read_bytes()
    with pytest.raises(mxlstm.InvalidArgument, match="has the shape"):
        session.save_onnx(copy, {"w": normal(5, 3)})
    with pytest.raises(mxlstm.InvalidArgument, match="has no weight 'v'"):
        session.save_onnx(copy, {"v": normal(5, 3)})
    assert copy.read_bytes() == before


def test_training_example(tmp_path):
    script = ROOT / "examples" / "train" / "train.py"
    printed = subprocess.check_output(
        [sys.executable, script, "--updates=200", "--output", tmp_path], text=True
    )
    # Repeating the last sample has an error of about 0.25.
    assert float(printed.split("error=")[1]) < 0.05
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")
