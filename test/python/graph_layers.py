"""The layers of random graphs. Each takes a float32 value and names another."""

import math

import numpy as np
from graph_builder import Value, require
from onnx import TensorProto

WIDTHS = [1, 2, 3, 5, 8, 16, 19, 32, 40, 64]
# Each is (layer, how often it is drawn, whether it rounds nothing).
LAYERS = []


def layer(weight=1, is_exact=False):
    def register(function):
        LAYERS.append((function, weight, is_exact))
        return function

    return register


def any_axis(b, x):
    return b.between(0, x.rank - 1)


def activate(b, x):
    kinds = "Relu Relu Tanh Sigmoid HardSwish Elu LeakyRelu Gelu Softplus Erf Sin Cos"
    return b.op(b.pick(*kinds.split()), x)


def project(b, x, inputs, outputs):
    y = b.op("MatMul", x, b.draw(inputs, outputs, fan_in=inputs))
    return b.op("Add", y, b.draw(outputs)) if b.chance() else y


@layer(3)
def activation(b, x):
    return activate(b, x)


@layer(2)
def arithmetic(b, x):
    shape = [size if size and b.chance(0.4) else 1 for size in x.shape]
    other = b.pick(*b.values) if b.chance(0.6) else b.draw(*shape[any_axis(b, x) :])
    return b.op(b.pick("Add", "Add", "Sub", "Mul", "Max", "Min"), x, other)


@layer(2)
def linear(b, x):
    return project(b, x, x.fixed(-1), b.pick(*WIDTHS))


@layer(2)
def recurrent(b, x):
    # ONNX Runtime ends the process for some empty inputs.
    require(x.rank == 3 and not x.is_ever_empty)
    kind, gates = b.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    direction = b.pick("forward", "forward", "reverse", "bidirectional")
    count, hidden = 1 + (direction == "bidirectional"), b.pick(*WIDTHS)
    inputs = [
        b.draw(count, gates * hidden, x.fixed(2), fan_in=2 * x.fixed(2)),
        b.draw(count, gates * hidden, hidden, fan_in=4 * hidden),
        b.draw(count, 2 * gates * hidden, fan_in=8) if b.chance(0.8) else "",
    ]
    state = None
    if x.shape[1] and b.chance():
        zeros = np.zeros((count, x.shape[1], hidden), np.float32)
        state = Value(b.name(), [zeros] * len(x.arrays))
        inputs += ["", state]
    more = {"linear_before_reset": b.between(0, 1)} if kind == "GRU" else {}
    y, last = b.op(
        kind, x, *inputs, outputs=2, hidden_size=hidden, direction=direction, **more
    )
    if state:
        b.states.append((last, state))
    if b.chance(0.2):
        return b.op("Tanh", last)
    return b.op("Reshape", b.op("Transpose", y, perm=[0, 2, 1, 3]), b.ints(0, 0, -1))


def draw_window(b, x, is_plain):
    """Returns attributes. A plain window is what most networks have."""
    dims = x.rank - 2
    require(1 <= dims <= 3 and not x.is_ever_empty)
    if is_plain:
        size = b.pick(1, 3, 3, 5) if dims > 1 else b.pick(1, 3, 4, 7, 11)
        return {
            "kernel_shape": [size] * dims,
            "pads": [b.pick(0, size // 2)] * 2 * dims,
        }
    kernel = [b.between(1, 4 if dims > 1 else 9) for _ in range(dims)]
    return {
        "kernel_shape": kernel,
        "strides": [b.pick(1, 1, 2, 3) for _ in kernel],
        "pads": [b.between(0, size - 1) for size in kernel * 2],
    }


@layer(8)
def convolution(b, x):
    window = draw_window(b, x, b.chance())
    kernel, channels = window["kernel_shape"], x.fixed(1)
    groups = b.pick(1, 1, 1, 1, channels, math.gcd(channels, 4))
    outputs = b.pick(*WIDTHS) if groups == 1 else groups * b.pick(1, 1, 2, 3)
    if b.chance(0.25):
        window["dilations"] = [b.between(1, 3) for _ in kernel]
    elif b.chance(0.1):
        del window["pads"]
        window["auto_pad"] = b.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    fan_in = channels // groups * math.prod(kernel)
    w = b.draw(outputs, channels // groups, *kernel, fan_in=fan_in)
    y = b.op("Conv", x, w, *[b.draw(outputs)] * b.chance(0.7), group=groups, **window)
    return activate(b, y) if b.chance() else y


@layer(2)
def transposed_convolution(b, x):
    window = draw_window(b, x, is_plain=False)
    kernel, channels = window["kernel_shape"], x.fixed(1)
    groups = b.pick(1, 1, 1, channels)
    outputs = b.pick(*WIDTHS) if groups == 1 else 1
    window["output_padding"] = [b.between(0, s - 1) for s in window["strides"]]
    window["dilations"] = [b.pick(1, 1, 1, 2) for _ in kernel]
    w = b.draw(
        channels, outputs, *kernel, fan_in=channels // groups * math.prod(kernel)
    )
    bias = [b.draw(outputs * groups)] * b.chance()
    return b.op("ConvTranspose", x, w, *bias, group=groups, **window)


@layer(2)
def wide_network(b, x):
    """Has the channels for a chain with them last, and for Winograd's transform."""
    dims, channels = x.rank - 2, b.pick(32, 40, 48, 64)
    require(dims in (1, 2) and not x.is_ever_empty)

    def convolve(y, inputs, size, kind="Conv", **window):
        shape = [channels, inputs] + [size] * dims
        if kind == "Conv":
            window["pads"] = [size // 2 * window.get("dilations", [1])[0]] * 2 * dims
        return b.op(kind, y, b.draw(*shape, fan_in=inputs * size**dims), **window)

    y = first = activate(b, convolve(x, x.fixed(1), b.pick(1, 3)))
    size = b.pick(3, 3, 5) if dims > 1 else b.pick(5, 7, 9, 11)
    form = b.pick("residual", "joined", "strided", "transposed", "depthwise", "resized")
    if form == "resized":
        scales = b.real([1, 1] + [2] * dims)
        return b.op("Resize", y, "", scales, mode=b.pick("nearest", "linear"))
    if form == "depthwise":
        return convolve(y, 1, size, group=channels)
    if form in ("strided", "transposed"):
        kind = "Conv" if form == "strided" else "ConvTranspose"
        return convolve(y, channels, size + 3, kind, strides=[2] * dims)
    y = convolve(y, channels, size, dilations=[b.pick(1, 1, 2, 3)] * dims)
    return (
        b.op("Add", y, first)
        if form == "residual"
        else b.op("Concat", y, first, axis=1)
    )


@layer(3)
def pool(b, x):
    window = draw_window(b, x, is_plain=False)
    if b.chance():
        window = {"kernel_shape": window["strides"], "strides": window["strides"]}
    # ONNX Runtime makes something of a window that the input does not fill.
    for axis, size in enumerate(window["kernel_shape"], 2):
        require(x.least(axis) >= size)
    kind = b.pick("MaxPool", "MaxPool", "AveragePool", "LpPool", "GlobalAveragePool")
    if kind == "AveragePool":
        window["count_include_pad"] = b.between(0, 1)
    if kind == "MaxPool":
        window["ceil_mode"] = b.between(0, 1)
    return b.op(kind, x, **({} if kind.startswith("Global") else window))


@layer(3, is_exact=True)
def transpose(b, x):
    return b.op("Transpose", x, perm=b.random.permutation(x.rank).tolist())


@layer(2, is_exact=True)
def reshape(b, x):
    require(not x.is_ever_empty)
    axis = any_axis(b, x)
    if x.rank > 2 and b.chance():
        after = [x.fixed(later) for later in range(axis + 2, x.rank)]
        return b.op("Reshape", x, b.ints(*[0] * axis, -1, *after))
    require(x.rank < 5)
    if b.chance():
        return b.op("Unsqueeze", x, b.ints(axis))
    part = math.gcd(x.fixed(-1), 4)
    return b.op("Reshape", x, b.ints(*[0] * (x.rank - 1), -1, part))


@layer(2, is_exact=True)
def cut(b, x):
    step = b.pick(1, 1, 2, 3, -1, -1, -2)
    start, end = b.pick(0, 0, 1, 2, -3), b.pick(2**62, 2**62, -1, 7)
    if step < 0:
        start, end = b.pick(-1, -2), b.pick(-(2**62), 0)
    lists = [start, end, any_axis(b, x), step]
    return b.op("Slice", x, *map(b.ints, lists))


@layer(is_exact=True)
def pad(b, x):
    require(not x.is_ever_empty)
    mode, axis = b.pick("constant", "reflect", "edge"), any_axis(b, x)
    amounts = [b.between(0, min(3, x.least(axis) - 1)) for _ in range(2)]
    return b.op("Pad", x, b.ints(*amounts), "", b.ints(axis), mode=mode)


@layer(2)
def join(b, x):
    other = b.pick(*b.values)
    require(not x.is_ever_empty and not other.is_ever_empty)
    return b.op("Concat", x, other, axis=any_axis(b, x))


@layer()
def gate(b, x):
    axis = any_axis(b, x)
    require(x.fixed(axis) % 2 == 0)
    value, control = b.op("Split", x, outputs=2, axis=axis, num_outputs=2)
    return b.op("Mul", value, b.op("Sigmoid", control))


@layer(is_exact=True)
def gather(b, x):
    axis = any_axis(b, x)
    size = x.least(axis)
    require(size > 0)
    picks = b.random.integers(-size, size, b.pick((), (3,), (9,)))
    return b.op("Gather", x, b.store(picks), axis=axis)


@layer()
def resize(b, x):
    require(x.rank == 4 and not x.is_ever_empty)
    if b.chance(0.3):
        kind = b.pick("DepthToSpace", "SpaceToDepth")
        return b.op(kind, x, blocksize=2)
    mode = b.pick("nearest", "linear", "cubic")
    scales = b.real([1, 1, b.pick(1, 2), b.pick(2, 4)])
    return b.op("Resize", x, "", scales, mode=mode)


@layer(3)
def normalization(b, x):
    require(x.rank >= 2 and not x.is_ever_empty)
    kind = b.pick("Layer", "Instance", "Batch", "RMS", "Group")
    size = x.fixed(-1 if kind in ("Layer", "RMS") else 1)
    inputs, more = [b.draw(size) for _ in range(1 if kind == "RMS" else 2)], {}
    if kind == "Batch":
        inputs += [b.draw(size), b.real(b.random.uniform(0.5, 2, size))]
    if kind == "Group":
        more["num_groups"] = math.gcd(size, 4)
    return b.op(f"{kind}Normalization", x, *inputs, epsilon=0.01, **more)


@layer(2)
def reduction(b, x):
    axis = any_axis(b, x)
    require(not x.is_ever_empty)
    kind = b.pick("Sum", "Mean", "Max", "Min", "L2", "LogSumExp", None, None)
    if kind:
        axes = b.ints(*b.pick([axis], range(axis, x.rank)))
        return b.op(f"Reduce{kind}", x, axes, keepdims=int(b.chance(0.7)))
    if b.chance(0.3):
        return b.op("CumSum", x, b.store(axis), reverse=b.between(0, 1))
    return b.op(b.pick("Softmax", "LogSoftmax"), x, axis=axis)


@layer(2)
def attention(b, x):
    require(x.rank == 3 and not x.is_ever_empty)
    heads, width = b.pick(1, 2, 4), b.pick(3, 8, 16)
    q, k, v = (project(b, x, x.fixed(2), heads * width) for _ in range(3))
    if b.chance():
        more = {"q_num_heads": heads, "kv_num_heads": heads}
        return b.op("Attention", q, k, v, is_causal=b.between(0, 1), **more)
    q, k, v = (
        b.op("Transpose", b.op("Reshape", y, b.ints(0, 0, heads, width)), perm=order)
        for y, order in [(q, [0, 2, 1, 3]), (k, [0, 2, 3, 1]), (v, [0, 2, 1, 3])]
    )
    scores = b.op("Div", b.op("MatMul", q, k), b.real(width**0.5))
    y = b.op("MatMul", b.op("Softmax", scores), v)
    return b.op("Reshape", b.op("Transpose", y, perm=[0, 2, 1, 3]), b.ints(0, 0, -1))


@layer(2, is_exact=True)
def cast(b, x):
    name = b.pick("INT8", "UINT8", "INT16", "UINT16", "INT32", "INT64", "BOOL")
    y = b.op("Mul", b.op("Abs", x) if name[0] == "U" else x, b.real(64))
    limit = 120 if name == "INT8" else 250
    y = b.op("Clip", y, b.real(-limit), b.real(limit))
    y = b.op("Cast", y, to=getattr(TensorProto, name))
    if name != "BOOL" and b.chance():
        y = b.op(b.pick("Add", "Mul"), y, b.store(3, name.lower()))
    return b.op("Div", b.op("Cast", y, to=TensorProto.FLOAT), b.real(64))


@layer(2)
def quantization(b, x):
    require(not x.is_ever_empty)
    dtype = b.pick(np.int8, np.uint8)
    levels = [b.real(1 / 32), b.store(b.between(0, 120), dtype)]
    q = b.op("QuantizeLinear", x, *levels)
    kind, outputs = b.pick("plain", "matmul", "conv", "add"), b.pick(*WIDTHS)

    def draw_weights(*shape):
        # Without VNNI, ONNX Runtime's sums of pairs saturate past 7 bits.
        stored = b.store(b.random.integers(-63, 64, shape), np.int8)
        return stored, b.real(1 / 256), b.store(0, np.int8)

    if kind == "matmul":
        w = draw_weights(x.fixed(-1), outputs)
        q = b.op("QLinearMatMul", q, *levels, *w, *levels)
    elif kind == "conv":
        window = draw_window(b, x, b.chance())
        w = draw_weights(outputs, x.fixed(1), *window["kernel_shape"])
        bias = b.store(b.random.integers(-999, 999, outputs), np.int32)
        q = b.op("QLinearConv", q, *levels, *w, *levels, bias, **window)
    elif kind == "add":
        q = b.op("com.microsoft.QLinearAdd", q, *levels, q, *levels, *levels)
    return b.op("DequantizeLinear", q, *levels)


@layer(2)
def dequantized_product(b, x):
    """The QDQ form, or the integers under it."""
    require(not x.is_ever_empty)
    # ONNX Runtime's products saturate only if their factors differ in sign.
    dtype, outputs = b.pick(np.int8, np.uint8), b.pick(*WIDTHS)
    zero = b.store(b.between(0, 120), dtype)
    q = b.op("QuantizeLinear", x, b.real(1 / 32), zero)
    kind, window, is_residual = b.pick("MatMul", "Conv"), {}, b.chance()
    if kind == "MatMul":
        shape = x.fixed(-1), x.fixed(-1) if is_residual else outputs
    elif is_residual:
        require(x.rank in (3, 4))
        window = {"pads": [1] * 2 * (x.rank - 2)}
        shape = [x.fixed(1)] * 2 + [3] * (x.rank - 2)
    else:
        window = draw_window(b, x, b.chance())
        shape = outputs, x.fixed(1), *window["kernel_shape"]
    if dtype == np.uint8 and b.chance():
        w = b.store(b.random.integers(0, 256, shape), np.uint8)
        zeros = zero, b.store(b.between(100, 150), np.uint8)
        sums = b.op(kind + "Integer", q, w, *zeros, **window)
        return b.op("Mul", b.op("Cast", sums, to=TensorProto.FLOAT), b.real(2**-14))
    w = b.store(b.random.integers(-63, 64, shape), np.int8)
    w = b.op("DequantizeLinear", w, b.real(1 / 256), b.store(0, np.int8))
    first = b.op("DequantizeLinear", q, b.real(1 / 32), zero)
    y = b.op(kind, first, w, **window)
    if b.chance():
        levels = b.real(1 / 16), zero
        y = b.op("DequantizeLinear", b.op("QuantizeLinear", y, *levels), *levels)
    return b.op("Add", y, first) if is_residual else y


@layer(2, is_exact=True)
def selection(b, x):
    axis, kind = any_axis(b, x), b.pick("TopK", "Where", "Compress", "Hardmax")
    require(not x.is_ever_empty)
    if kind == "TopK":
        k = b.ints(b.between(1, x.least(axis)))
        return b.op(kind, x, k, outputs=2, axis=axis, largest=b.between(0, 1))[0]
    if kind == "Hardmax":
        return b.op(kind, x, axis=axis)
    if kind == "Where":
        return b.op(kind, b.op("Greater", x, b.real(0.3)), x, b.op("Neg", x))
    others = [other for other in range(x.rank) if other != axis]
    peaks = b.op("ReduceMax", x, b.ints(*others), keepdims=0) if others else x
    return b.op(kind, x, b.op("Greater", peaks, b.real(1.3)), axis=axis)


@layer()
def spectrum(b, x):
    require(x.rank <= 3 and not x.is_ever_empty)
    signal = b.op("Unsqueeze", b.op("Div", x, b.real(8)), b.ints(-1))
    if x.rank == 2:
        length = b.between(1, min(x.least(1), 128))
        return b.op("STFT", signal, b.store(b.between(1, 9)), b.draw(length))
    return b.op("DFT", signal, onesided=b.between(0, 1))


def keep_shape(b, name, x):
    if x.shape[-1] and b.chance():
        name = project(b, name, x.shape[-1], x.shape[-1])
    return b.op(b.pick("Tanh", "Sigmoid", "Neg"), name)


@layer()
def branch(b, x):
    if b.chance():
        test = b.op("Greater", b.op("ReduceSum", x, keepdims=0), b.real(0))
    else:
        test = b.op("Less", b.op("Size", x), b.store(x.arrays[0].size))
    sides = {
        side: b.subgraph([], lambda: [keep_shape(b, x.name, x)])
        for side in ["then_branch", "else_branch"]
    }
    return b.op("If", test, **sides)


@layer()
def unrolled(b, x):
    """A recurrence as a trace writes it: a copy of the cell for each step."""
    axis = b.between(0, max(x.rank - 2, 0))
    require(x.rank >= 2 and x.least(axis) >= 6 and x.fixed(-1) and not x.is_ever_empty)
    width, count = x.shape[-1], min(x.least(axis), b.between(6, 12))
    steps = range(count)[:: b.pick(1, 1, -1)]
    weights = b.draw(width, width, fan_in=width)
    first = b.op("Gather", x, b.store(steps[0]), axis=axis)
    h, states = b.pick(first, b.op("Neg", first)), []
    adds_first = b.chance(0.2)
    for step in steps:
        h = b.op("MatMul", h, weights)
        h = b.op("Add", h, b.op("Gather", x, b.store(step), axis=axis))
        h = b.op("Tanh", b.op("Add", h, first) if adds_first else h)
        states.append(h)
    if b.chance(0.3):
        return b.op("Sub", h, b.pick(*states[:-1]))
    rows = [b.op("Unsqueeze", h, b.ints(axis)) for h in states[:: b.pick(1, -1)]]
    return b.op("Concat", *rows, axis=axis)


@layer(2)
def loop(b, x):
    """A recurrence along the first axis, collected by the loop or in a list."""
    require(x.rank >= 2 and not x.is_ever_empty)
    steps = b.op("Gather", b.op("Shape", x), b.store(0))
    first = b.op("Gather", x, b.store(0))
    front = [b.store(0)] * b.chance()
    stops = b.chance(0.3)

    def advance(step, h):
        return b.op("Add", keep_shape(b, h, x), b.op("Gather", x, step))

    def side(step, h):
        """Both sides of a branch compute one invariant."""
        return b.subgraph(
            [], lambda: [b.op("Mul", advance(step, h), b.op("Cos", first))]
        )

    def body(step, go, h):
        if b.chance(0.2):
            sides = {"then_branch": side(step, h), "else_branch": side(step, h)}
            h = b.op("If", b.op("Equal", step, b.store(0)), **sides)
        else:
            h = advance(step, h)
        if stops:
            go = b.op("Less", b.op("ReduceMax", h, keepdims=0), b.real(2.5))
        return [go, h, h]

    ports = [(np.int64, []), (np.bool_, []), (np.float32,)]
    graph = b.subgraph(ports, body)
    last, stacked = b.op("Loop", steps, b.store(True), first, outputs=2, body=graph)
    if b.chance():
        return b.pick(last, stacked, stacked)
    pieces = b.op("SplitToSequence", stacked, b.store(b.between(1, 4)))
    pieces = b.op("SequenceInsert", pieces, b.op("Unsqueeze", last, b.ints(0)), *front)
    return b.op("ConcatFromSequence", pieces, axis=0)
