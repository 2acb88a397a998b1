"""Quantised products on each target's form of bytes, against PyTorch's float64."""

import re

import mxlstm
import numpy as np
import pytest
import torch
from machines import MACHINES, compute, is_native
from session_models import parse
from support import run_command, run_tool

#: Each convolution's input and output channels, groups, taps and stride.
CONVOLUTIONS = {
    "deep": (19, 40, 1, 3, 1),
    "grouped": (32, 48, 2, 3, 2),
    "pointwise": (40, 24, 1, 1, 1),
    "depthwise": (24, 24, 24, 3, 1),
    "first": (3, 20, 1, 5, 2),
}
#: The range of the weights, and their zero point. Small ones can go in pairs.
WEIGHTS = {"small": (-64, 64, 0), "full": (-128, 127, 0), "shifted": (-128, 127, -90)}


def make_model(kind, weights):
    """Each convolution as ConvInteger and in the QDQ form, with what they give."""
    random, (low, high, shift) = np.random.default_rng(0), WEIGHTS[weights]
    limits = np.iinfo(kind)
    stored = {"shift": np.int8(shift), "scale": np.float32(0.03)}
    inputs, outputs, nodes = [f"{kind} zero"], [], []
    feed, expected = {"zero": np.array(limits.min + 200, kind)}, []
    for name, (depth, count, groups, taps, stride) in CONVOLUTIONS.items():
        # Extremes are what saturates.
        x = random.choice([limits.min, limits.max, 7, 100], (2, depth, 7, 9))
        w = random.choice([low, high, -5, 31], (count, depth // groups, taps, taps))
        steps, bias = random.uniform(0.01, 0.02, count), random.normal(size=count)
        feed[name] = x.astype(kind)
        stored |= {f"{name}_w": np.int8(w), f"{name}_b": np.float32(bias)}
        stored |= {f"{name}_s": np.float32(steps)}
        stored |= {f"{name}_z": np.full(count, shift, np.int8)}
        inputs.append(f"{kind}[N, {depth}, 7, W] {name}")
        outputs += [f"int32[N, C, H, V] {name}_i", f"float[N, C, H, V] {name}_f"]
        window = f"<group = {groups}, pads = [1, 1, 1, 1], strides = [1, {stride}]>"
        nodes.append(f"""
            {name}_i = ConvInteger {window} ({name}, {name}_w, zero, shift)
            {name}_x = DequantizeLinear({name}, scale, zero)
            {name}_v = DequantizeLinear <axis = 0> ({name}_w, {name}_s, {name}_z)
            {name}_f = Conv {window} ({name}_x, {name}_v, {name}_b)""")
        operands = (torch.from_numpy(1.0 * a) for a in (x - feed["zero"], w - shift))
        sums = torch.conv2d(*operands, None, (1, stride), 1, 1, groups).numpy()
        expected += [sums, sums * 0.03 * steps[:, None, None] + bias[:, None, None]]
    graph = f"g ({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {''.join(nodes)} }}"
    return parse(graph, **stored).SerializeToString(), feed, expected


def check(outputs, expected):
    for integers, exact in zip(outputs[::2], expected[::2], strict=True):
        np.testing.assert_array_equal(integers, exact)
    for reals, exact in zip(outputs[1::2], expected[1::2], strict=True):
        np.testing.assert_allclose(reals, exact, rtol=2e-6, atol=2e-6)


@pytest.mark.numeric
@pytest.mark.parametrize(
    ("kind", "weights"), [("uint8", "small"), ("int8", "full"), ("uint8", "shifted")]
)
def test_is_exact(kind, weights):
    model, feed, expected = make_model(kind, weights)
    check(mxlstm.InferenceSession(model).run(None, feed), expected)


@pytest.mark.numeric
@pytest.mark.parametrize("flags", [[], ["--strip-width=0"]])
def test_layers_pass_bytes(flags):
    """The pool ends a chain of strips, and the last layer is a residual."""
    random = np.random.default_rng(0)
    steps = {"x": 0.02, "a": 0.07, "p": 0.07, "b": 0.11}
    weights = {"v": (32, 1, 3, 3), "w": (32, 32, 3, 3)}
    weights = {n: random.integers(-64, 64, s, np.int8) for n, s in weights.items()}

    def requantize(name):
        return f"""{name}_q = QuantizeLinear({name}, {name}_s, zero)
            {name}_d = DequantizeLinear({name}_q, {name}_s, zero)"""

    model = parse(
        f"""g (float[1, 1, 32, W] x) => (float[1, 32, 16, V] y) {{
            v_d = DequantizeLinear(v, step)
            w_d = DequantizeLinear(w, step)
            {requantize("x")}
            a = Conv <pads = [1, 1, 1, 1]> (x_d, v_d)
            {requantize("a")}
            p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (a_d)
            {requantize("p")}
            b = Conv <pads = [1, 1, 1, 1]> (p_d, w_d)
            {requantize("b")}
            y = Add(b_d, p_d) }}""",
        **weights,
        **{f"{name}_s": np.float32(step) for name, step in steps.items()},
        step=np.float32(0.00731),
        zero=np.uint8(120),
    ).SerializeToString()
    session = mxlstm.InferenceSession(model, flags=flags)
    kernels = re.findall(r"halide\.kernel .*", session.get_ir("kernels"))
    assert not re.search(r"\?x\d+xi32>", "".join(kernels))

    def snap(tensor, name):
        return (tensor / steps[name]).round().clamp(-120, 135) * steps[name]

    x = random.integers(-99, 99, (1, 1, 32, 700)) * steps["x"]
    v, w = (torch.from_numpy(0.00731 * levels) for levels in weights.values())
    a = snap(torch.conv2d(torch.from_numpy(x), v, padding=1), "a")
    p = torch.max_pool2d(a, 2)
    expected = (snap(torch.conv2d(p, w, padding=1), "b") + p).numpy()
    errors = abs(session.run(None, {"x": np.float32(x)})[0] - expected)
    # A sum that float32 cannot tell from a tie may round either way.
    assert errors.max() < 1.001 * steps["b"] and (errors > 1e-5).mean() < 1e-4


@pytest.mark.parametrize("target", ["avx-vnni", "neon-dot"])
@pytest.mark.parametrize(("kind", "weights"), [("int8", "full"), ("uint8", "shifted")])
def test_another_targets_form_is_exact(target, kind, weights, tmp_path):
    """That form is plain linalg, so any processor can run it."""
    model, feed, expected = make_model(kind, weights)
    (tmp_path / "m.onnx").write_bytes(model)
    imported = run_tool("mx-translate", "--import-onnx", tmp_path / "m.onnx").stdout
    passes = ["--factor-scales", f"--reduce-precision=target={target}"]
    narrowed = run_tool("mx-opt", *passes, input=imported).stdout
    assert "x4xi8>" in narrowed
    (tmp_path / "m.mlir").write_text(narrowed)
    session = mxlstm.InferenceSession(tmp_path / "m.mlir", backend="loops")
    check(session.run(None, feed), expected)


@pytest.mark.parametrize(
    ("target", "weights", "wanted", "unwanted"),
    [
        ("avx2", "small", "vpmaddubsw", "vpdpbusd"),
        ("avx2", "full", "vpmaddwd", "vpmaddubsw"),
        ("avx-vnni", "full", r"\{vex\}\s+vpdpbusd", "zmm|vpmaddubsw"),
        ("avx512-vnni", "shifted", "vpdpbusd", "vpmaddubsw"),
        ("neon-dot", "full", "sdot", r"smull2?\s+v"),
    ],
)
def test_instructions(target, weights, wanted, unwanted, tmp_path):
    (tmp_path / "m.onnx").write_bytes(make_model("uint8", weights)[0])
    flags = [f"--target={target}", "--emit=asm", "--remarks=precision"]
    done = run_tool("mx-compile", tmp_path / "m.onnx", *flags)
    assert re.search(wanted, done.stdout) and not re.search(unwanted, done.stdout)
    assert done.stderr.count("taken on their integers") == len(CONVOLUTIONS)


#: What `vpdpbusd` computes, in LLVM's plain instructions.
DOT_PRODUCT = """
define <8 x i32> @dot(<8 x i32> %s0, <32 x i8> %a, <32 x i8> %w) {
  %x = zext <32 x i8> %a to <32 x i32>
  %y = sext <32 x i8> %w to <32 x i32>
  %terms = mul <32 x i32> %x, %y
"""
for k in range(4):
    lanes = ", ".join(f"i32 {4 * lane + k}" for lane in range(8))
    DOT_PRODUCT += f"""
  %t{k} = shufflevector <32 x i32> %terms, <32 x i32> poison, <8 x i32> <{lanes}>
  %s{k + 1} = add <8 x i32> %s{k}, %t{k}"""
DOT_PRODUCT += "\n  ret <8 x i32> %s4\n}\n"


@pytest.mark.skipif(not is_native("avx2"), reason="needs AVX2")
def test_avx_vnni_with_its_one_instruction_emulated(tmp_path):
    model, feed, expected = make_model("int8", "shifted")
    (tmp_path / "m.onnx").write_bytes(model)
    flags = ["--target=avx-vnni", "--emit=llvm"]
    text = run_tool("mx-compile", tmp_path / "m.onnx", *flags).stdout
    text, count = re.subn(r"@llvm\.x86\.avx512\.vpdpbusd\.256", "@dot", text)
    assert count > 1
    text = re.sub("declare .*@dot.*", lambda _: DOT_PRODUCT, text)
    # This sets the feature's bit in what the processor says of itself.
    text = text.replace('"cpuid"', '"cpuid; or $$16, %eax"').replace(
        "+avxvnni", "+avx2"
    )
    (tmp_path / "m.ll").write_text(text)
    command = ["clang-22", "-O1", "-mavx2", "-shared", "-fPIC", "m.ll", "-o", "m.so"]
    run_command(*command, "-Wl,--defsym=mx_get_model=m_model", cwd=tmp_path)
    check(mxlstm.InferenceSession(tmp_path / "m.so").run(None, feed), expected)


def test_on_an_emulated_arm(tmp_path):
    model, feed, expected = make_model("uint8", "shifted")
    (outputs,) = compute(MACHINES["neon-dot"], tmp_path, model, [feed])
    check(outputs, expected)
