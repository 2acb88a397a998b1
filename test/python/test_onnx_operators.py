"""Lists, sorts, spectra and other domains' operators, against ONNX Runtime."""

import mxlstm
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from derivatives import check_derivatives
from onnx_tools import (
    EMPTY,
    SIZES,
    ToolError,
    assert_same,
    check_together,
    make_case,
    make_model,
    merge,
    normal,
    parse,
    run_onnxruntime,
    translate,
)
from onnxruntime import quantization

ONE = np.float32(1)
LONG = [{"N": 3, "T": 37}, {"N": 1, "T": 64}, {"N": 2, "T": 1}]


def get_disputed_forms():
    """Where ONNX Runtime and the exporters go beyond ONNX's text, or Halide errs."""
    for to in 2, 3, 4, 5, 12, 13:
        yield make_case(
            f"a = Mul(x, k) b = Cast<to = {to}>(a) c = CastLike(#10, b) y = Add(b, c)",
            sizes=LONG,
            k=np.float32(90),
        )
    yield make_case("a = Mul(x, k) y = Round(a)", k=np.float32(3e9))
    yield make_case("y = Div(x, k)", k=np.float32(0))
    yield make_case('a = Div(x, k) y = Clip(a, "", k) y1 = Clip(a)', k=np.float32(0))
    yield make_case("y = Slice(x, #[-2], #[END], #[1], #[-2])")
    yield make_case(
        "r = Slice(h, #[-1], #[-99], #[1], #[-1]) p = MatMul(x, w) y = Add(p, r)",
        "float[1, 16] x, float[1, 11] h",
        w=normal(16, 11),
    )
    sizes = [
        dict(A=0, B=0, C=2, D=3),
        dict(A=2, B=3, C=1, D=3),
        dict(A=2, B=5, C=0, D=1),
    ]
    yield make_case(
        "y = Concat<axis = 0>(a, b)", "float[A, B] a, float[C, D] b", sizes=sizes
    )
    sizes = [dict(A=2, B=1, C=1, D=3), dict(A=2, B=3, C=2, D=3)]
    yield make_case(
        'y = Einsum<equation = "ij,ij->i">(a, b)',
        "float[A, B] a, float[C, D] b",
        sizes=sizes,
    )
    yield make_case(
        'y = AveragePool<kernel_shape = [2], auto_pad = "SAME_LOWER", pads = [0, 1]>(x)'
    )
    yield make_case(
        "y = BatchNormalization(x, k, k, k, k)", "float[T] x", k=np.float32([3])
    )


def loop(before, carried, body, after, sizes=SIZES, rank=""):
    """Runs `body` on each `row` of x. A carried `v` becomes `v2`, and ends as `v3`."""
    ports = ", ".join(f"{kind} {name}" for name, (kind, _) in carried.items())
    text = f"""s = Shape(x) steps = Gather(s, #0) first = Gather(x, #0)
        none = SequenceEmpty() {before}
        {", ".join(f"{name}3" for name in carried)} =
          Loop(steps, yes, {", ".join(init for _, init in carried.values())})
          <body = b (int64{rank} i, bool go, {ports})
            => (on, {", ".join(f"{name}2" for name in carried)}) {{
            on = Identity(go) row = Gather(x, i) {body} }}>
        {after}"""
    weights = {"yes": True, "zero": np.float32(0), "ones": np.ones(1, np.float32)}
    return make_case(text, "float[T, N, 4] x", sizes=sizes, **weights)


def get_lists():
    def change(body, before="", init="none", axis="axis = 0"):
        after = f"y = ConcatFromSequence<{axis}>(l3) y1 = SequenceLength(l3)"
        return loop(before, {"l": ("seq(float)", init)}, body, after)

    two = "two = SequenceConstruct(first, first)"
    rows = "rows = SplitToSequence<keepdims = 0>(x, #1)"
    prefix = "end = Unsqueeze(i, #[0]) part = Slice(x, #[0], end)"
    yield change("l2 = SequenceInsert(l, row, #0)", axis="axis = 1, new_axis = 1")
    yield change(
        "m = SequenceInsert(l, row, #0) l2 = SequenceInsert(m, first)", two, "two"
    )
    yield change(f"{prefix} l2 = SequenceInsert(l, part)")
    yield change(f"{prefix} l2 = SequenceInsert(l, part, #0)")
    # The body reads the list that it appends to.
    yield change(
        "h = SequenceAt(l, #-1) n = Add(h, row) l2 = SequenceInsert(l, n)", two, "two"
    )
    yield change("n = SequenceLength(l) l2 = SequenceInsert(l, row, n)")
    yield change("n = Div(i, #2) l2 = SequenceInsert(l, row, n)")
    yield change(f"n = SequenceLength(l) {prefix} l2 = SequenceInsert(l, part, n)")
    # A queue, a list of states, and a stack.
    yield change("m = SequenceErase(l, #0) l2 = SequenceInsert(m, row)", two, "two")
    yield change(
        """k = Mod(i, #2) h = SequenceAt(l, k) n = Add(h, row) m = SequenceErase(l, k)
        l2 = SequenceInsert(m, n, k)""",
        two,
        "two",
    )
    yield change(
        """a = SequenceAt(l, #-1) b = SequenceAt(l, #-2) c = Sub(a, b)
        m = SequenceErase(l) n = SequenceErase(m) l2 = SequenceInsert(n, c)""",
        f"{rows} more = SequenceInsert(rows, first)",
        "more",
    )
    yield change("""k = Mod(i, #3) skips = Cast<to = 9>(k)
        l2 = If(skips) <then_branch = t () => (a) { a = SequenceInsert(l, row) },
            else_branch = e () => (c) { c = SequenceInsert(l, first, #0) }>""")
    for axis in 0, 1:
        yield make_case(
            f"""l = SplitToSequence<axis = {axis}>(x, #3) y = SequenceAt(l, #-1)
            y1 = ConcatFromSequence<axis = {axis}>(l)"""
        )
    sizes = [{"N": 2, "T": 7, "k": [3, 0, 4]}, {"N": 1, "T": 5, "k": [1, 1, 1, 2]}]
    yield make_case(
        """l = SplitToSequence<axis = 1>(x, k) y = SequenceAt(l, #2)
        m = SequenceErase(l, #0) y1 = ConcatFromSequence<axis = 1>(m)
        n = SequenceMap(l)
          <body = f (float[] a) => (float[] b) { b = ReduceSum(a, #[1]) }>
        y2 = ConcatFromSequence<axis = 1>(n)""",
        "float[N, T, 4] x, int64[K] k",
        sizes=sizes,
    )


def get_changing_ranks():
    any_rank = "float[]"
    yield loop("", {"v": (any_rank, "zero")}, "v2 = Add(v, row)", "y = Neg(v3)")
    yield loop("", {"v": (any_rank, "zero")}, "v2 = Neg(row)", "y = Neg(v3)")
    yield loop(
        "", {"v": (any_rank, "ones")}, "v2 = Neg(row)", "y = Neg(v3)", rank="[1]"
    )
    sizes = [{"n": 0}, {"n": 3}]
    yield make_case(
        """y = Loop(n, "", zero) <body = b (int64 i, bool go, float[] v) => (on, w) {
        on = Identity(go) w = Add(v, x) }>""",
        "float[2, 4] x, int64 n",
        sizes=sizes,
        zero=np.float32(0),
    )
    sizes = [*SIZES, {"N": 1, "T": 1}, {"N": 3, "T": 1}]
    yield make_case(
        "a = Squeeze(x) y = Softmax<axis = 0>(a) y1 = Shape(a)", sizes=sizes
    )
    yield make_case("a = ReduceSum(x, #[1, 2]) y = Squeeze(a)")


def get_selections():
    coarse = "r = Round(x)"
    yield make_case(f"{coarse} y = NonZero(r)", sizes=[*EMPTY, *LONG])
    yield make_case("c = Greater(x, k) f = Reshape(c, #[-1]) y = Compress(x, f)", k=ONE)
    yield make_case(f"{coarse} y = Hardmax<axis = 1>(r)", opset=11)
    for flags in "sorted = 1", "sorted = 0", "axis = 1", "axis = -1, sorted = 0":
        yield make_case(
            f"{coarse} s = Sign(r) y, y1, y2, y3 = Unique<{flags}>(s)", sizes=LONG
        )
    for flags in "axis = 1", "axis = 1, largest = 0":
        for k in "k = Shape<start = 1, end = 2>(x)", "k = Identity(#[3])":
            yield make_case(f"{coarse} {k} y, y1 = TopK<{flags}>(r, k)")
    for centred in 0, 1:
        yield make_case(
            f"b = Abs(x) y = NonMaxSuppression<center_point_box = {centred}>"
            "(b, s, #[5], iou, low)",
            "float[N, T, 4] x, float[N, 3, T] s",
            sizes=LONG,
            iou=np.float32([0.1]),
            low=np.float32([-0.5]),
        )


def get_images():
    image = "float[N, 4, T, 6] x"
    for mode in "nearest", "linear", "cubic":
        for padding, aligns in ("zeros", 1), ("border", 0), ("reflection", 0):
            flags = (
                f'mode = "{mode}", padding_mode = "{padding}", align_corners = {aligns}'
            )
            yield make_case(
                f"y = GridSample<{flags}>(x, g)", f"{image}, float[N, 3, 9, 2] g"
            )
    for flags in 'mode = "cubic"', 'mode = "linear", antialias = 1':
        yield make_case(
            f'y = Resize<{flags}>(x, "", k)', image, k=np.float32([1, 1, 0.6, 1.5])
        )
    yield make_case('y = DepthToSpace<blocksize = 2, mode = "CRD">(x)', image)
    yield make_case("y = LRN<size = 3, alpha = 0.5>(x)", image)
    yield make_case("y = GlobalLpPool<p = 3>(x) y1 = LpNormalization<p = 1>(x)", image)
    regions = np.float32([[0, 0.2, 1, 4.4, 3], [0, -2, 2, 9, 30], [0, 3, 3, 3, 3]])
    yield make_case("y = MaxRoiPool<pooled_shape = [2, 3]>(x, k)", image, k=regions)
    yield make_case(
        "y = RoiAlign<output_height = 2, output_width = 3>(x, k, #[0, 0, 0])",
        image,
        k=regions[:, 1:],
    )
    yield make_case(
        "y = Col2Im<strides = [3, 1], dilations = [2, 1], pads = [1, 0, 2, 0]>"
        "(x, #[13, 3], #[3, 2])",
        "float[N, 12, 8] x",
    )
    yield make_case("y = Det(x)", "float[N, T, 4, 4] x")


def get_fused_operators():
    weights = {
        "g": normal(4),
        "b": normal(4, seed=1),
        "w": normal(4, 12) / 2,
        "c": normal(12),
    }
    lengths = (
        "s = Shape(x) n = Slice(s, #[0], #[1]) l = Expand(#[3], n) m = Cast<to = 6>(l)"
    )
    flags = """a = ReduceMax<keepdims = 0>(x, #[2]) z = Sign(a) r = Relu(z)
        m = Cast<to = 6>(r)"""
    for body in [
        "y = com.microsoft.Gelu(x) y1 = com.microsoft.QuickGelu(x)",
        "y = com.microsoft.FastGelu(x, b) y1 = com.microsoft.BiasGelu(x, b)",
        'y, "", "", y1 = com.microsoft.SkipLayerNormalization(x, x, g, b, b)',
        "y = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.1>(x, x, g)",
        "y = SimplifiedLayerNormalization(x, g)",
        "y = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, c)",
        f"{lengths} y = com.microsoft.Attention<num_heads = 1, scale = 0.3>"
        "(x, w, c, m)",
        f"{flags} y = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x, c, m)",
        f"""{flags}
        y, y1 = com.microsoft.EmbedLayerNormalization(m, m, e, e, e, g, b, m)""",
    ]:
        yield make_case(body, e=normal(20, 4), **weights)
    packed = np.random.default_rng(0).integers(0, 256, (5, 3, 8), np.uint8)
    for zeros in "", ", z":
        yield make_case(
            "y = com.microsoft.MatMulNBits<K = 40, N = 5, bits = 4, block_size = 16>"
            f"(x, w, s{zeros})",
            "float[N, 40] x",
            w=packed,
            s=normal(5, 3) / 8,
            z=packed[:, 0, :2],
        )
    for body in [
        "y = Affine<alpha = 2.0, beta = 0.5>(x)",
        "y = ScaledTanh<alpha = 2.0, beta = 0.5>(x)",
        "y = ParametricSoftplus<alpha = 2.0, beta = 0.5>(x)",
        "y = DynamicSlice(x, #[1], #[4], #[1])",
    ]:
        yield make_case(body, opset=9)


def get_learners():
    linear = "coefficients = [1.0, -2.0, 0.5, 0.3, 2.0, 1.0], intercepts = [0.1, -0.2]"
    whole = "r = Round(x) k = Cast<to = 7>(r)"
    for body in [
        "y = ml.Scaler<offset = [1.0, 2.0, 3.0], scale = [0.5, 2.0, 3.0]>(x)",
        *(f'y = ml.Normalizer<norm = "{n}">(x)' for n in ["MAX", "L1", "L2"]),
        "y = ml.Binarizer<threshold = 0.3>(x)",
        "r = Round(x) y = ml.Imputer<imputed_value_floats = [7.0, 8.0, 9.0], "
        "replaced_value_float = 1.0>(r)",
        "y = ml.ArrayFeatureExtractor(x, #[2, 0])",
        "y = ml.FeatureVectorizer<inputdimensions = [2, 5]>(x, x)",
        f"{whole} y = ml.OneHotEncoder<cats_int64s = [1, -1, 0]>(k)",
        f"{whole} y = ml.LabelEncoder<keys_int64s = [1, 0], "
        "values_floats = [0.5, 4.0], default_float = 9.0>(k)",
        f"y = ml.LinearRegressor<targets = 2, {linear}>(x)",
        *(
            "y, y1 = ml.LinearClassifier<classlabels_ints = [4, 9], "
            f'post_transform = "{kind}", {linear}>(x)'
            for kind in ["NONE", "LOGISTIC", "SOFTMAX"]
        ),
    ]:
        yield make_case(body.replace("ml.", "ai.onnx.ml."), "float[T, 3] x")


@pytest.mark.parametrize(
    "family",
    [
        get_disputed_forms,
        get_lists,
        get_changing_ranks,
        get_selections,
        get_images,
        get_fused_operators,
        get_learners,
    ],
)
def test_against_onnx_runtime(family):
    cases = {f"case{index}": case for index, case in enumerate(family())}
    # Each rank that varies would double the code of the cases after it.
    for names in (
        [[name] for name in cases] if family is get_changing_ranks else [cases]
    ):
        check_together({name: cases[name] for name in names}, "halide")


@pytest.mark.parametrize("length", [1, 12, 97, 400, 1024, 1031, 4800, "T"])
def test_fourier_transforms(length):
    model = parse(
        f"""g (float[2, {length}, 2] z, float[2, {length}, 1] x) => (a, b, c, d) {{
        a = DFT(z) b = DFT<inverse = 1>(z) c = DFT<onesided = 1>(x)
        size = Shape<start = 1, end = 2>(x) n = Squeeze(size)
        d = DFT<inverse = 1, onesided = 1>(c, n) }}"""
    )
    session = mxlstm.InferenceSession(model.SerializeToString())
    for n in [1, 2, 33, 256, 20011] if length == "T" else [length]:
        z, x = normal(2, n, 2), normal(2, n, 1)
        signal = z.astype(float) @ [1, 1j]
        spectra = [
            np.fft.fft(signal),
            np.fft.ifft(signal),
            np.fft.rfft(x[..., 0].astype(float)),
        ]
        expected = [*(np.stack([s.real, s.imag], -1) for s in spectra), x]
        for got, want in zip(session.run(None, {"z": z, "x": x}), expected):
            np.testing.assert_allclose(got, want, 0, 1e-6 * abs(want).max())


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
@pytest.mark.parametrize("is_optimized", [False, True])
def test_what_onnx_runtime_writes(form, is_optimized, tmp_path):
    # The means are of odd counts. Others often fall halfway between two levels,
    # where the order of a sum decides.
    model = parse(
        """g (float[N, 3, 8, 12] x) => (float[N, 5] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w, b) c = LeakyRelu(a) d = Sigmoid(a)
        e = Mul(c, d) f = Add(e, a) h = Concat<axis = 1>(f, d)
        i = AveragePool<kernel_shape = [3, 3]>(h) j = MaxPool<kernel_shape = [2, 2]>(i)
        k = GlobalAveragePool(j) l = Flatten(k) m = MatMul(l, u) n = Add(m, t)
        o = Gemm<transB = 1>(n, v, z) y = Softmax(o) }""",
        opset=17,
        w=normal(8, 3, 3, 3) / 5,
        b=normal(8),
        u=normal(16, 8) / 4,
        v=normal(5, 8) / 3,
        z=normal(5),
        t=normal(8, seed=1),
    )
    feeds, path = [{"x": normal(n, 3, 8, 12)} for n in [1, 3]], tmp_path / "model.onnx"
    # Without VNNI, ONNX Runtime's sums of pairs saturate past 7 bits.
    flags = {"per_channel": True, "reduce_range": True}
    if form == "dynamic":
        quantization.quantize_dynamic(
            model, path, op_types_to_quantize=["MatMul"], **flags
        )
    else:
        flags["quant_format"] = quantization.QuantFormat[form]
        flags["activation_type"] = quantization.QuantType.QUInt8
        quantization.quantize_static(model, path, Samples(feeds), **flags)
    if is_optimized:
        options = onnxruntime.SessionOptions()
        levels = onnxruntime.GraphOptimizationLevel
        options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
        onnxruntime.InferenceSession(path, options)
        path = options.optimized_model_filepath
    session = mxlstm.InferenceSession(path)
    # ONNX Runtime's quantised Softmax comes from a table, and may be a level off.
    is_tabled = "QLinearSoftmax" in {
        node.op_type for node in onnx.load(path).graph.node
    }
    for feed in feeds:
        expected = run_onnxruntime(onnx.load(path), feed["x"])
        assert_same(
            session.run(None, feed), expected, atol=1 / 255 if is_tabled else 1e-5
        )


DIFFERENTIABLE = [
    "y = DFT<axis = 2>(x)",
    "s = Reshape(x, #[2, -1, 1]) y = STFT(s, #5, '', #8)",
    "g = Mul(x, x) y = GridSample<mode = 'cubic', padding_mode = 'reflection'>(x, g)",
    "y = Resize<mode = 'cubic'>(x, '', '', #[2, 4, 5, 3])",
    "c = Reshape(x, #[2, 8, 3]) y = Col2Im<strides = [2]>(c, #[8], #[4])",
    "m = Reshape(x, #[-1, 4, 4]) y = Det(m)",
    "r = LRN<size = 3, alpha = 0.5>(x) n = LpNormalization(r) y = CumProd(n, #1)",
    "y, i = TopK<axis = 1>(x, #[2])",
    "f = Reshape(x, #[-1]) r = Round(f) c = Cast<to = 9>(r) y = Compress(f, c)",
    "a = Attention<is_causal = 1>(x, x, x) y = RMSNormalization<stash_type = 11>(a, x)",
    "l = SplitToSequence<axis = 1>(x, #3) y = ConcatFromSequence<axis = 1>(l)",
]


def test_derivatives():
    models = {}
    for index, body in enumerate(DIFFERENTIABLE):
        body = body.replace("'", '"')
        models[f"case{index}"] = make_model(
            body, "double[2, 4, 3, 2] x", 17 if "DFT" in body else 26
        )
    x = np.random.default_rng(0).standard_normal((2, 4, 3, 2))
    check_derivatives(
        merge(models).SerializeToString(), {f"{name}.x": x for name in models}
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("w = Unsqueeze(v, #[0])", "'v' changes its rank after the first pass"),
        ("w = Cast<to = 7>(v)", "'v' changes its type from float32 to int64"),
    ],
)
def test_an_error_in_a_loop_names_the_carried_value(body, message):
    graph = f"""y = Loop(#3, "", x)
      <body = b (int64 i, bool go, float[] v) => (on, w) {{
        on = Identity(go) {body} }}>"""
    with pytest.raises(ToolError, match=message):
        translate(make_model(graph))


@pytest.mark.parametrize("form", ["none", "tanh"])
def test_the_tail_of_gelu(form):
    model = make_model(f'y = Gelu<approximate = "{form}">(x) y1 = Cos(x)', "float[T] x")
    x = np.append(np.linspace(-6, -3, 99), 0).astype(np.float32)
    y, cosine = mxlstm.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    exact = torch.nn.functional.gelu(torch.from_numpy(x).double(), approximate=form)
    np.testing.assert_allclose(y, exact, 0, 1.5e-7)
    assert cosine[-1] == 1
