"""Layers that can stream. Each takes `[N, C, T]`, with time last, and names another."""

import numpy as np
from graph_builder import require
from graph_layers import WIDTHS, activate, convolution, draw_window, project

LAYERS = []
END = np.iinfo(np.int64).max


def layer(weight=1):
    def register(function):
        LAYERS.append((function, weight))
        return function

    return register


layer(5)(convolution)
layer(1)(activate)


def pad_time(b, x, low, high, mode="constant", *value):
    return b.op("Pad", x, b.ints(0, 0, low, 0, 0, high), *value, mode=mode)


@layer(3)
def causal_convolution(b, x):
    taps, dilation, channels = b.between(2, 5), b.pick(1, 1, 2, 4, 9), x.fixed(1)
    w = b.draw(channels, channels, taps, fan_in=channels * taps)
    padded = pad_time(b, x, (taps - 1) * dilation, 0)
    y = activate(b, b.op("Conv", padded, w, b.draw(channels), dilations=[dilation]))
    return b.op("Add", x, y) if b.chance() else y


@layer(2)
def transposed_convolution(b, x):
    window, channels = draw_window(b, x, is_plain=False), x.fixed(1)
    outputs = b.pick(*WIDTHS)
    w = b.draw(channels, outputs, *window["kernel_shape"], fan_in=channels * 3)
    if b.chance(0.3):
        window["output_padding"] = [b.between(0, window["strides"][0] - 1)]
    return b.op("ConvTranspose", x, w, *[b.draw(outputs)] * b.chance(), **window)


@layer(2)
def pool(b, x):
    window, kind = draw_window(b, x, b.chance()), b.pick("MaxPool", "AveragePool")
    # ONNX Runtime gives a frame even for a window that does not fit.
    require(
        x.least(2) > (window["kernel_shape"][0] - 1) * window.get("dilations", [1])[0]
    )
    if kind == "AveragePool":
        window["count_include_pad"] = b.between(0, 1)
    return b.op(kind, x, ceil_mode=int(b.chance(0.2)), **window)


@layer(2)
def pad(b, x):
    mode = b.pick("constant", "constant", "reflect", "edge")
    value = [b.real(0.5)] * (mode == "constant" and b.chance())
    low, high = b.pick(0, 1, 3, 8), b.pick(0, 0, 1, 5)
    require(mode == "constant" or x.least(2) > max(low, high))
    return pad_time(b, x, low, high, mode, *value)


@layer(2)
def crop(b, x):
    start, end, step = b.pick(0, 0, 1, 4), b.pick(END, -1, -3), b.pick(1, 1, 2, 3)
    return b.op("Slice", x, *map(b.ints, [start, end, 2, step]))


@layer(3)
def skip(b, x):
    other = b.pick(*b.values)
    require([a.shape[2] for a in x.arrays] == [a.shape[2] for a in other.arrays])
    if x.shape[1] == other.shape[1] and b.chance(0.7):
        return b.op(b.pick("Add", "Mul"), x, other)
    return b.op("Concat", x, other, axis=1)


@layer(3)
def recurrent(b, x):
    require(not x.is_ever_empty)
    kind, gates = b.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    hidden = b.pick(*WIDTHS)
    inputs = [
        b.op("Transpose", x, perm=[2, 0, 1]),
        b.draw(1, gates * hidden, x.fixed(1), fan_in=2 * x.fixed(1)),
        b.draw(1, gates * hidden, hidden, fan_in=4 * hidden),
        b.draw(1, 2 * gates * hidden, fan_in=8),
        *["", b.draw(1, x.fixed(0), hidden)] * b.chance(0.4),
    ]
    more = {"linear_before_reset": b.between(0, 1)} if kind == "GRU" else {}
    y = b.op(kind, *inputs, hidden_size=hidden, **more)
    return b.op("Transpose", b.op("Squeeze", y, b.ints(1)), perm=[1, 2, 0])


@layer()
def scan(b, x):
    require(not x.is_ever_empty)
    shape = [x.fixed(0), x.fixed(1)]

    def step(state, frame):
        kept = b.op("Mul", state, b.real(0.6))
        state = b.op("Tanh", b.op("Add", kept, frame))
        return [state, b.op("Sub", state, frame)]

    body = b.subgraph([(np.float32, shape)] * 2, step)
    axes = {"scan_input_axes": [2], "scan_output_axes": [2]}
    first = b.draw(*shape)
    return b.op("Scan", first, x, outputs=2, body=body, num_scan_inputs=1, **axes)[1]


@layer()
def loop(b, x):
    require(not x.is_ever_empty)
    shape = [x.fixed(0), x.fixed(1)]

    def step(time, going, state):
        frame = b.op("Gather", x, time, axis=2)
        state = b.op("Add", b.op("Mul", state, b.real(0.5)), frame)
        return [going, state, state]

    body = b.subgraph([(np.int64, []), (np.bool_, []), (np.float32, shape)], step)
    steps = b.op("Gather", b.op("Shape", x), b.store(2, np.int64))
    going = b.store(True, np.bool_)
    stack = b.op("Loop", steps, going, b.draw(*shape), outputs=2, body=body)[1]
    return b.op("Transpose", stack, perm=[1, 2, 0])


@layer()
def cumulative_sum(b, x):
    small = b.op("Mul", b.op("Tanh", x), b.real(0.02))
    return b.op("CumSum", small, b.store(2, np.int64), exclusive=b.between(0, 1))


@layer()
def spectrum(b, x):
    size = b.pick(4, 8, 10, 16)
    signal = b.op("Transpose", b.op("ReduceMean", x, b.ints(1)), perm=[0, 2, 1])
    require(x.least(2) >= size)
    hop = b.store(b.pick(1, 2, 4, size), np.int64)
    y = b.op("STFT", signal, hop, b.draw(size, fan_in=size), b.store(size, np.int64))
    return b.op("Transpose", b.op("Reshape", y, b.ints(0, 0, -1)), perm=[0, 2, 1])


@layer(2)
def plane(b, x):
    """A convolution over time and the channels, with time on either axis."""
    require(not x.is_ever_empty)
    kernel, is_swapped = [b.between(1, 3), b.between(1, 3)], b.chance()
    order = [0, 1, 3, 2] if is_swapped else [0, 1, 2, 3]
    image = b.op("Transpose", b.op("Unsqueeze", x, b.ints(1)), perm=order)
    y = b.op(
        "Conv",
        image,
        b.draw(maps := b.between(1, 3), 1, *kernel, fan_in=6),
        b.draw(maps),
        pads=[b.between(0, size - 1) for size in kernel * 2],
        strides=[b.pick(1, 1, 2), b.pick(1, 1, 2)],
    )
    y = b.op("Transpose", y, perm=[0, 2, 1, 3] if is_swapped else [0, 3, 1, 2])
    return b.op("Transpose", b.op("Reshape", y, b.ints(0, 0, -1)), perm=[0, 2, 1])


@layer(2)
def per_frame(b, x):
    frames, channels = b.op("Transpose", x, perm=[0, 2, 1]), x.fixed(1)
    match b.between(0, 3):
        case 0:
            y = project(b, frames, channels, b.pick(*WIDTHS))
        case 1:
            y = b.op("Softmax", frames)
        case 2:
            y = b.op("LayerNormalization", frames, b.draw(channels), epsilon=0.1)
        case _:
            rows = b.op("Reshape", frames, b.ints(-1, channels))
            y = b.op(
                "Reshape", project(b, rows, channels, 5), b.ints(x.fixed(0), -1, 5)
            )
    return b.op("Transpose", y, perm=[0, 2, 1])


@layer()
def shuffle(b, x):
    """Turns channels into frames, as a sub-pixel convolution does."""
    require(x.fixed(1) % 2 == 0 and not x.is_ever_empty)
    frames = b.op("Transpose", x, perm=[0, 2, 1])
    y = b.op("Reshape", frames, b.ints(0, -1, x.fixed(1) // 2))
    return b.op("Transpose", y, perm=[0, 2, 1])


@layer()
def repeat(b, x):
    require(not x.is_ever_empty)
    modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    modes = b.pick(modes, {})
    return b.op("Resize", x, "", b.real([1, 1, b.pick(2, 3, 4)]), **modes)
