"""The graph around a recurrent layer, at many sizes, against ONNX Runtime.

This has what ONNX's node tests leave out: old opsets, sizes that change from call
to call, and control flow as exporters write it.
"""

import itertools
import re

import numpy as np
import pytest
from onnx_tools import (
    BACKENDS,
    EMPTY,
    EXHAUSTIVE,
    SIZES,
    Library,
    ToolError,
    assert_same,
    check_together,
    make_case,
    normal,
    parse,
)


def get_old_opsets():
    for opset, op in itertools.product([7, 11, 13], ["Softmax", "LogSoftmax"]):
        yield make_case(f"y = {op}<axis = 1>(x)", opset=opset)
        yield make_case(f"y = {op}(x)", opset=opset)
    for opset, body in [
        (7, "y = Slice<starts = [1, -3], ends = [1000, -1], axes = [1, 2]>(x)"),
        (7, "y = Pad<pads = [0, 2, 1, 0, 1, 0], value = 1.5>(x)"),
        (7, 'y = Pad<pads = [0, 2, 0, 0, 3, 0], mode = "reflect">(x)'),
        (7, "y = Clip<min = -0.5, max = 0.25>(x)"),
        (7, "a, y = Split<axis = 2, split = [1, 3]>(x)"),
        (7, "a = Unsqueeze<axes = [0, 3]>(x) y = Squeeze<axes = [0]>(a)"),
        (7, "y, a = TopK<k = 3, axis = 1>(x)"),
        (7, "y = Dropout<ratio = 0.3>(x)"),
        (7, "y = Upsample<scales = [1.0, 2.0, 1.5]>(x)"),
        (7, "y = ReduceSum<axes = [1], keepdims = 0>(x)"),
        (11, "y = ReduceMean<axes = [-1, 0]>(x)"),
        (13, "y = ReduceMax<axes = [1]>(x)"),
        (9, "y = Flatten<axis = 2>(x)"),
    ]:
        yield make_case(body, opset=opset)
    for mode in "nearest", "linear":
        body = f'y = Resize<mode = "{mode}">(x, s)'
        yield make_case(body, "float[N, 2, T, 4] x", 10, s=np.float32([1, 1, 2, 0.5]))


def get_shape_arithmetic():
    size = "s = Shape(x) n = Gather(s, #[0]) t = Gather(s, #[1])"
    for body in [
        f"{size} m = Mul(n, t) z = Concat<axis = 0>(m, #[4]) y = Reshape(x, z)",
        f"{size} z = Concat<axis = 0>(t, n, #[2, 2]) y = Reshape<allowzero = 1>(x, z)",
        f"{size} z = Concat<axis = 0>(#[2], n, #[3]) y = ConstantOfShape(z)",
        f"{size} z = Concat<axis = 0>(#[2], n, t, #[1]) y = Expand(x, z)",
        f"{size} z = Concat<axis = 0>(#[1], n, #[2]) y = Tile(x, z)",
        f"{size} h = Div(t, #[2]) y = Slice(x, h, t, #[1])",
        f"{size} h = Mod(t, #[4]) z = Concat<axis = 0>(#[0, 0, 0, 0], h, #[0])"
        "y = Pad(x, z)",
        f"{size} f = Cast<to = 1>(t) r = Sqrt(f) y = Mul(x, r)",
        f"{size} e = Squeeze(t) y = Range(e, #0, #-2)",
        "y = Slice(x, #[-1], #[-END], #[1], #[-1])",
        "y = Slice(x, #[-3], #[END], #[1])",
        "y = Slice(x, #[1, 0], #[-1, END], #[1, 0], #[2, 3])",
        "y = Concat<axis = 1>(x, x, x)",
        "y = Transpose<perm = [2, 0, 1]>(x)",
        "y = CumSum<reverse = 1, exclusive = 1>(x, #1)",
        "y = Gather<axis = 2>(x, #[3, -1, 0, 0, 2])",
        "y = Gather<axis = 2>(x, #[1, 3])",
        "y = ReduceSum<keepdims = 0>(x, #[1])",
        "y = Size(x)",
    ]:
        yield make_case(body, sizes=SIZES if "Reshape(" in body else EMPTY)
    for body in [
        "y = Reshape(x, #[0, -1])",
        "y = Reshape(x, #[-1, 2])",
        "y = Gather<axis = 1>(x, #-1)",
        "y = ArgMax<axis = 1>(x)",
        "y, i = TopK<axis = 1, largest = 0>(x, #[3])",
        "y = Trilu(x, #1)",
        "a = Relu(x) i = ArgMin<axis = 1>(a) y = GatherElements<axis = 1>(x, i)",
        "i = ArgMax<axis = 1>(x) u = ReduceMin(x, #[1])"
        "y = ScatterElements<axis = 1>(x, i, u)",
        'y = Einsum<equation = "nti,nsi->nts">(x, x)',
        "a = Transpose<perm = [0, 2, 1]>(x) y = MatMul(x, a)",
    ]:
        yield make_case(body)
    # Either side may turn out to be the one that broadcasts.
    pairs = [{"N": n, "T": t} for n, t in [(3, 3), (1, 3), (3, 1), (1, 1), (0, 1)]]
    yield make_case("y = Sub(a, b)", "float[N, 2] a, float[T, 2] b", sizes=pairs)
    yield make_case(
        "y = MatMul(a, b)", "float[N, 2, 3] a, float[T, 3, 2] b", sizes=pairs[:4]
    )


def get_windows():
    random = np.random.default_rng(0)
    for _ in range(400 if EXHAUSTIVE else 40):
        op = random.choice(["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
        rank, groups = random.integers(1, 3), random.choice([1, 1, 2, 4])
        kernel = random.integers(1, 4, rank)
        padding = random.choice(["NOTSET"] * 3 + ["VALID", "SAME_UPPER", "SAME_LOWER"])
        given = {"kernel_shape": kernel, "strides": random.integers(1, 4, rank)}
        if padding == "NOTSET":
            given["pads"] = random.integers(0, np.tile(kernel, 2))
        if padding.startswith("SAME"):
            # Past these bounds, ONNX Runtime refuses or leaves the specification.
            given["strides"] = np.minimum(given["strides"], kernel)
        else:
            given["dilations"] = random.integers(1, 3, rank)
        weights = {}
        if "Pool" in op:
            given["ceil_mode"] = random.integers(2) * (padding == "NOTSET")
            if op == "AveragePool":
                given["count_include_pad"] = random.integers(2)
        else:
            given["group"] = groups
            channels = (8, 4 // groups) if op == "Conv" else (4, 8 // groups)
            weights = {"w": normal(*channels, *kernel), "b": normal(8)}
            if op == "ConvTranspose" and padding == "NOTSET":
                given["output_padding"] = random.integers(0, given["strides"])
        attributes = [f"{k} = {np.asarray(v).tolist()}" for k, v in given.items()]
        attributes = ", ".join([*attributes, f'auto_pad = "{padding}"'])
        yield make_case(
            f"y = {op}<{attributes}>({', '.join(['x', *weights])})",
            f"float[N, 4, T{', 6' * (rank - 1)}] x",
            **weights,
        )


def get_signals():
    for mode, coordinates in itertools.product(
        ["nearest", "linear"], ["asymmetric", "half_pixel", "align_corners"]
    ):
        yield make_case(
            f"""y = Resize<mode = "{mode}", nearest_mode = "floor",
                coordinate_transformation_mode = "{coordinates}">(x, "", s)""",
            "float[N, 2, T] x",
            s=np.float32([1, 1, 2.5]),
        )
    for mode in "reflect", "edge", "wrap":
        yield make_case(f'y = Pad<mode = "{mode}">(x, #[0, 4, 0, 0, 2, 3])')
    yield make_case("y = STFT(x, #2, w)", "float[N, T, 1] x", w=normal(4))
    yield make_case('y = STFT<onesided = 0>(x, #1, "", #5)', "float[N, T, 2] x")
    scales = {"s": normal(4), "b": normal(4, seed=1)}
    yield make_case("y = LayerNormalization(x, s, b)", **scales)
    for body in "InstanceNormalization(x, s, b)", "BatchNormalization(x, s, b, s, v)":
        yield make_case(f"y = {body}", "float[N, 4, T] x", v=normal(4) ** 2, **scales)


def get_fused_operators():
    for activation in [
        '"Relu"',
        '"LeakyRelu", activation_params = [0.2]',
        '"Clip", activation_params = [-0.5, 1.0]',
        '"HardSigmoid", activation_params = [0.3, 0.4]',
    ]:
        yield make_case(
            f"y = com.microsoft.FusedConv<activation = {activation}>(x, w, b)",
            "float[N, 4, T] x",
            w=normal(3, 4, 2),
            b=normal(3),
        )
    for activation in '"Tanh"', '"LeakyRelu", activation_alpha = 0.2':
        yield make_case(
            f"y = com.microsoft.FusedGemm<transB = 1, activation = {activation}>"
            "(x, w, b)",
            "float[N, 4] x",
            w=normal(3, 4),
            b=normal(3),
        )
    for flags in "transA = 1", "transB = 1", "transBatchA = 1, transB = 1":
        other = "t" if "Batch" in flags else "x"
        yield make_case(
            "t = Transpose<perm = [1, 0, 2]>(x)"
            f"y = com.microsoft.FusedMatMul<alpha = 0.5, {flags}>(x, {other})"
        )


def get_control_flow():
    def add(body, inputs="float[T, N, 4] x", sizes=SIZES):
        start = "zeros = ReduceSum<keepdims = 0>(x, #[0]) s = Shape(x)"
        start += " steps = Gather(s, #0)"
        weights = {"w": normal(4, 4) / 2, "yes": True, "bound": np.float32(0.9)}
        return make_case(f"{start} {body}", inputs, sizes=sizes, **weights)

    cell = "row = Gather(x, i) p = MatMul(h, w) q = Add(p, row) next = Tanh(q)"
    head = "body = b (int64 i, bool go, float[?, 4] h"
    yield add(f"""last, y = Loop(steps, "", zeros) <{head}) => (on, next, out) {{
        on = Identity(go) {cell} out = Neg(next) }}>""")
    # The data ends the loop.
    yield add(f"""last, y = Loop(steps, yes, zeros) <{head}) => (on, next, out) {{
        {cell} first = Gather<axis = 1>(next, #0) low = ReduceMin<keepdims = 0>(first)
        on = Less(low, bound) out = Identity(next) }}>""")
    # A counter ends it, as in Keras.
    yield add(f"""last, k, y = Loop(#END, yes, zeros, #0) <{head}, int64 j)
        => (on, next, up, out) {{
        {cell} up = Add(j, #1) on = Less(up, steps) out = Identity(next) }}>""")
    # A carried tensor grows.
    yield add(f"""y = Loop(steps, yes, zeros) <{head}) => (on, more) {{
        on = Identity(go) row = Gather(x, i) more = Concat<axis = 0>(h, row) }}>""")
    # Two carried tensors change places.
    yield add(f"""y, z = Loop(steps, yes, zeros, zeros) <{head}, float[?, 4] g)
        => (on, old, next) {{ on = Identity(go) old = Identity(g) {cell} }}>""")
    for joining in "axis = 1, new_axis = 1", "axis = -1":
        yield add(f"""none = SequenceEmpty() start = SequenceInsert(none, zeros)
            last, all = Loop(steps, yes, zeros, start) <{head}, seq(float) so_far)
            => (on, next, more) {{
            on = Identity(go) {cell} more = SequenceInsert(so_far, next) }}>
            y = ConcatFromSequence<{joining}>(all)""")
    yield add(f"""rows = SplitToSequence<keepdims = 0>(x) count = SequenceLength(rows)
        y = Loop(count, yes, zeros) <{head}) => (on, next) {{
        on = Identity(go) row = SequenceAt(rows, i)
        a = Sin(h) next = Add(a, row) }}>""")
    # The inner loop's count is the outer one's pass.
    yield add(f"""y = Loop(steps, yes, zeros)
        <body = outer (int64 o, bool g, float[?, 4] a) => (more, z) {{
        more = Identity(g)
        z = Loop(o, yes, a) <{head}) => (on, next) {{ on = Identity(go) {cell} }}>
        }}>""")
    yield add(f"""y = Loop(steps, yes, zeros) <{head}) => (on, chosen) {{
        on = Identity(go) {cell} odd = Mod(i, #2) is_odd = Cast<to = 9>(odd)
        chosen = If(is_odd) <then_branch = t () => (a) {{ a = Identity(next) }},
                             else_branch = e () => (c) {{ c = Sub(h, row) }}> }}>""")
    for axes in "", ", scan_input_directions = [1], scan_output_axes = [1]":
        yield add(f"""last, y = Scan(zeros, x) <num_scan_inputs = 1 {axes},
            body = b (float[?, 4] h, float[?, 4] row) => (next, out) {{
            p = MatMul(h, w) q = Add(p, row) next = Tanh(q) out = Neg(next) }}>""")
    # The branches differ in size, and then in rank.
    yield add("""long = Greater(steps, #6)
        y = If(long) <then_branch = t () => (a) { a = Slice(x, #[0], #[6]) },
                      else_branch = e () => (c) { c = Concat<axis = 0>(x, x) }>""")
    yield add("""n = Gather(s, #1) alone = Equal(n, #1)
        z = If(alone) <then_branch = t () => (a) { a = Squeeze(x, #[1]) },
                       else_branch = e () => (c) { c = Identity(x) }>
        p = MatMul(z, w) y = Reshape(p, #[-1, 2])""")


FAMILIES = [
    get_old_opsets,
    get_shape_arithmetic,
    get_windows,
    get_signals,
    get_fused_operators,
    get_control_flow,
]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_against_onnx_runtime(family, backend):
    cases = [(f"case{index}", case) for index, case in enumerate(family())]
    if backend == "halide" and not EXHAUSTIVE:
        cases = cases[::6]
    for start in range(0, len(cases), 50):
        check_together(dict(cases[start : start + 50]), backend)


def test_functions_take_attributes_and_defaults():
    model = parse("""<ir_version: 10, opset_import: ["": 20, "my": 1]>
        g (float[N] x) => (y) { a = my.Twice<slope = 0.5>(x) y = my.Twice(a) }
        <domain: "my", opset_import: ["": 20, "my": 1]>
        Twice <slope: float = 0.25> (x) => (y) {
            a = my.Once<slope: float = @slope>(x) y = Add(a, a) }
        <domain: "my", opset_import: ["": 20]>
        Once <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }""")
    assert_same(Library(model)(np.float32([-8, 1])), [np.float32([-4, 4])])


# The node, the valid value of its input k, some invalid ones, and the message.
CHECKS = [
    ("Gather(x, k)", [0, -3], [[0, 3], [-4, 0], [2**32, 0], [-(2**63), 0]], "range"),
    ("Gather(x, k)", 2, [3, 2**40], "range"),
    ("GatherElements(x, k)", [[2, 0]], [[[3, 0]]], "range"),
    ("GatherND(x, k)", [2, 1], [[1, 2]], "range"),
    ("ScatterElements(x, k, x)", [[0, 0]] * 3, [[[0, 2**32]] * 3], "range"),
    ("ScatterND(x, k, x)", [[0]] * 3, [[[0], [1], [3]]], "range"),
    ("ReverseSequence(x, k)", [3, 1], [[4, 1], [1, -1]], "length"),
    ("Reshape(x, k)", [2, 3], [[2, 4], [-1, -1], [-1, 4], [2**62, 4]], "size|element"),
    ("Expand(x, k)", [3, 1], [[2, 2], [-1, 2]], "broadcast|negative"),
    ("Tile(x, k)", [1, 2], [[-1, 1], [2**30, 2**30]], "negative|too large"),
    ("Pad(x, k)", [1, 0, 0, -1], [[-2, 0, -2, 0], [2**62] * 4], "negative|too large"),
    ("ConstantOfShape(k)", [1, 2], [[2**31, 2**31]], "too large"),
    ("TopK<axis = 0>(x, k)", [3], [[4], [-1]], "k is"),
    ("Div(k, k)", [1, -(2**63)], [[1, 0]], "zero"),
]


@pytest.mark.parametrize("backend", BACKENDS)
def test_values_out_of_range_name_their_node(backend):
    ports = [f"int64{list(np.shape(c[1])) or ''} k{n}" for n, c in enumerate(CHECKS)]
    nodes = [
        f"[check{n}] y{n} = " + re.sub(r"\bk\b", f"k{n}", check[0])
        for n, check in enumerate(CHECKS)
    ]
    outputs = ", ".join(f"y{n}" for n in range(len(CHECKS)))
    graph = f"g (float[N, 2] x, {', '.join(ports)}) => ({outputs})"
    library = Library(parse(f"{graph} {{ {' '.join(nodes)} }}"), backend)
    valid = [np.int64(check[1]) for check in CHECKS]
    library(normal(3, 2), *valid)
    for n, (_, _, invalid, message) in enumerate(CHECKS):
        for value in invalid:
            with pytest.raises(ToolError, match=f"'check{n}'.*({message})"):
                library(normal(3, 2), *valid[:n], np.int64(value), *valid[n + 1 :])


@pytest.mark.parametrize("backend", BACKENDS)
def test_nan_goes_through(backend):
    unary = """Relu LeakyRelu Elu Selu Celu Gelu HardSigmoid HardSwish Sigmoid Tanh
        Softplus Softsign Mish ThresholdedRelu Erf Exp Log Sqrt Abs Sign Softmax
        LogSoftmax ReduceMax ReduceMin ReduceLogSumExp GlobalMaxPool"""
    nodes = [f"{op}(x)" for op in unary.split()]
    nodes += ["Clip(x, a, a)", "Max(a, x)", "Min(x, a)", "PRelu(x, a)"]
    nodes += ["MaxPool<kernel_shape = [3]>(x)"]
    comparisons = ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]
    nodes += [f"{op}(x, a)" for op in comparisons]
    outputs = ", ".join(f"y{n}" for n in range(len(nodes)))
    body = " ".join(f"y{n} = {node}" for n, node in enumerate(nodes))
    model = parse(f"g (float[1, 1, 35] x) => ({outputs}) {{ {body} }}", a=normal())
    x = np.ones((1, 1, 35), np.float32)
    x[..., 0] = np.nan
    for node, y in zip(nodes, Library(model, backend)(x)):
        assert not y.flat[0] if y.dtype == bool else np.isnan(y.flat[0]), node
