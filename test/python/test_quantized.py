"""The operators of quantised ONNX files, against ONNX Runtime."""

import re

import mxlstm
import numpy as np
import onnx
import pytest
from layers import make_layer, measure_error
from onnx_tools import (
    BACKENDS,
    Case,
    Library,
    ToolError,
    assert_same,
    check_together,
    parse,
    run_onnxruntime,
    translate,
)
from onnxruntime.quantization import QuantType, quantize_dynamic

backends = pytest.mark.parametrize("backend", BACKENDS)


def draw(kind, *shape):
    """Returns integers from all of a type's range, or floats."""
    random = np.random.default_rng(shape)
    if kind == "float":
        return random.standard_normal(shape, np.float32)
    limits = np.iinfo(kind)
    return random.integers(limits.min, limits.max, shape, kind, endpoint=True)


def make_case(ports, node, inputs, **weights):
    model = parse(f"graph {ports} {{ {node} }}", opset=21, **weights)
    return Case(model, [([x], run_onnxruntime(model, x)) for x in inputs])


def make_integer_cases():
    """Products are checked against NumPy: without VNNI, ONNX Runtime's saturate."""
    cases = {}
    for a, b in [("uint8", "int8"), ("int8", "uint8")]:
        for rows in [3, 130]:
            w, zero, zeros = draw(b, rows, 70), draw(a), draw(b, 70)
            text = f"""graph ({a}[2, N, {rows}] x) => (int32[2, N, 70] y) {{
                y = MatMulInteger(x, w, zero, zeros) }}"""
            x, centered = draw(a, 2, 5, rows), w.astype(np.int32) - zeros
            runs = [([x], [(x.astype(np.int32) - zero) @ centered])]
            model = parse(text, w=w, zero=zero, zeros=zeros)
            cases[f"{a}_{rows}"] = Case(model, runs)
    text = "graph (uint8[4, 3] x) => (int32[4, 2] y) { y = MatMulInteger(x, w, z) }"
    x, w, z = draw("uint8", 4, 3), draw("int8", 3, 2), draw("uint8", 4)
    runs = [([x], [(x.astype(np.int32) - z[:, None]) @ w])]
    cases["per_row"] = Case(parse(text, w=w, z=z), runs)
    cases["conv"] = make_case(
        "(uint8[2, 10, 5, 6] x) => (int32[2, 96, 3, 3] y)",
        "y = ConvInteger<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w, zero, other)",
        [draw("uint8", 2, 10, 5, 6)],
        w=draw("uint8", 96, 10, 3, 3),
        zero=np.uint8(200),
        other=np.uint8(9),
    )
    return cases


def make_conversion_cases():
    x = draw("float", 3, 50)
    cases = {
        "quantize": make_case(
            "(float[3, 50] x) => (uint8[3, 50] y, float scale, uint8 zero)",
            "y, scale, zero = DynamicQuantizeLinear(x)",
            [x, abs(x), -abs(x), 0 * x],
        )
    }
    for name, kind, attributes, shape in [
        ("whole", "uint8", "", ()),
        ("rows", "int8", "<axis = 0>", (4,)),
        ("columns", "uint16", "", (5,)),
        ("blocks", "int8", "<axis = -1, block_size = 2>", (4, 3)),
    ]:
        cases[name] = make_case(
            f"({kind}[4, 5] x) => (float[4, 5] y)",
            f"y = DequantizeLinear{attributes}(x, scale, zero)",
            [draw(kind, 4, 5)],
            scale=draw("float", *shape),
            zero=draw(kind, *shape),
        )
    return cases


@backends
def test_operators_are_exact(backend):
    check_together(make_integer_cases() | make_conversion_cases(), backend)


def quantize(folder, model, **options):
    (folder / "plain.onnx").write_bytes(model)
    quantize_dynamic(folder / "plain.onnx", folder / "quantized.onnx", **options)
    return onnx.load(folder / "quantized.onnx")


@pytest.mark.parametrize(
    ("backend", "options"),
    [
        ("halide", {}),
        ("loops", {"per_channel": True}),
        ("loops", {"weight_type": QuantType.QUInt8}),
    ],
)
def test_quantized_lstm(backend, options, tmp_path):
    plain = make_layer(np.random.default_rng(0), "LSTM", (6, 3, 41), 70, directions=2)
    model = quantize(tmp_path, plain, **options)
    assert [node.op_type for node in model.graph.node] == ["DynamicQuantizeLSTM"]
    x = draw("float", 6, 3, 41)
    expected = run_onnxruntime(onnx.load_from_string(plain), x)
    # A scale for each row is finer than the file's one for each tensor.
    outputs = zip(Library(model, backend)(x), run_onnxruntime(model, x), expected)
    for ours, theirs, exact in outputs:
        assert measure_error(ours, exact) < measure_error(theirs, exact)


def make_network(folder):
    text = """graph (int64[1, 9] tokens) => (float[1, 7, 130] y) {
        words = Gather(table, tokens)
        channels = Transpose<perm = [0, 2, 1]>(words)
        features = Conv(channels, taps)
        rows = Transpose<perm = [0, 2, 1]>(features)
        y = MatMul(rows, w)
    }"""
    shapes = {"table": (20, 48), "taps": (64, 48, 3), "w": (64, 130)}
    weights = {name: draw("float", *shape) / 8 for name, shape in shapes.items()}
    plain = parse(text, **weights).SerializeToString()
    kinds = ["Conv", "Gather", "MatMul"]
    return quantize(
        folder, plain, weight_type=QuantType.QUInt8, op_types_to_quantize=kinds
    )


def test_quantized_network(tmp_path):
    model, tokens = make_network(tmp_path), np.arange(9)[None]
    kinds = {node.op_type for node in model.graph.node}
    assert kinds >= {"ConvInteger", "DequantizeLinear", "MatMulInteger"}
    assert_same(Library(model, "halide")(tokens), run_onnxruntime(model, tokens))


def test_bytes_survive_in_a_file(tmp_path):
    model = make_integer_cases()["uint8_130"].model.SerializeToString()
    session = mxlstm.InferenceSession(model)
    (tmp_path / "model.mlir").write_text(session.get_ir("imported"))
    again = mxlstm.InferenceSession(tmp_path / "model.mlir").get_ir("optimized")
    assert re.search(r"x[24]xi8>", again)


def test_rounding_has_no_derivative(tmp_path):
    plain = make_layer(np.random.default_rng(0), "LSTM", (2, 1, 3), 4)
    with pytest.raises(ToolError, match="is quantised, and so has no derivative"):
        Library(quantize(tmp_path, plain), flags=["--mode=adjoint", "--wrt=x"])


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("MatMulInteger(reals, bytes)", "input 0 must be integers of at most 8 bits"),
        ("MatMulInteger(bytes, bytes, reals)", "its zero point differ in type"),
        ("MatMulInteger(bytes, bytes, bytes)", "a zero point's inner size"),
        ("ConvInteger(bytes, bytes, bytes)", "x must have a single zero point"),
        ("DequantizeLinear<axis = 2>(bytes, reals)", "axis"),
        ("DequantizeLinear<block_size = 2>(bytes, reals)", "a scale or zero point"),
        ("com.microsoft.DynamicQuantizeLSTM(reals, bytes, bytes)", "need scales"),
    ],
)
def test_refusal(node, message):
    ports = "(float[4, 4] reals, uint8[4, 4] bytes) => (float[4, 4] y)"
    with pytest.raises(ToolError, match=message):
        translate(parse(f"graph {ports} {{ y = {node} }}"))
