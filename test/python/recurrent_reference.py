"""LSTM, GRU and RNN in float64, read from the text of the ONNX operators.

It takes one row and one step at a time, and shares no structure with mx.
"""

import numpy as np

# Each function, and the defaults of the alpha and beta that it takes.
ACTIVATIONS = {
    "Relu": (lambda x: np.maximum(x, 0), ()),
    "Tanh": (np.tanh, ()),
    "Sigmoid": (lambda x: (1 + np.tanh(x / 2)) / 2, ()),
    "Affine": (lambda x, a, b: a * x + b, (1, 0)),
    "LeakyRelu": (lambda x, a: np.where(x >= 0, x, a * x), (0.01,)),
    "ThresholdedRelu": (lambda x, a: np.where(x >= a, x, 0), (1,)),
    "ScaledTanh": (lambda x, a, b: a * np.tanh(b * x), (1, 1)),
    "HardSigmoid": (lambda x, a, b: np.clip(a * x + b, 0, 1), (0.2, 0.5)),
    "Elu": (lambda x, a: np.where(x >= 0, x, a * np.expm1(np.minimum(x, 0))), (1,)),
    "Softsign": (lambda x: x / (1 + abs(x)), ()),
    "Softplus": (lambda x: np.logaddexp(0, x), ()),
}
DEFAULTS = {
    "LSTM": ["Sigmoid", "Tanh", "Tanh"],
    "GRU": ["Sigmoid", "Tanh"],
    "RNN": ["Tanh"],
}
GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}


def bind_activations(names, attributes):
    """Returns the functions, each with its parameters and the clip."""
    known = {name.lower(): row for name, row in ACTIVATIONS.items()}
    given = [iter(attributes.get(f"activation_{p}", [])) for p in ("alpha", "beta")]
    clip = attributes.get("clip", np.inf)

    def bind(function, defaults):
        # Attributes are float32, whatever the tensors are.
        values = [float(np.float32(next(g, d))) for g, d in zip(given, defaults)]
        return lambda x: function(np.clip(x, -clip, clip), *values)

    return [bind(*known[name.lower()]) for name in names]


def step_lstm(x, h, c, w, r, wb, rb, p, functions, attributes):
    f, g, out = functions
    zi, zo, zf, zc = np.split(w @ x + r @ h + wb + rb, 4)
    pi, po, pf = np.split(p, 3)
    i = f(zi + pi * c)
    forget = 1 - i if attributes.get("input_forget") else f(zf + pf * c)
    c = forget * c + i * g(zc)
    return f(zo + po * c) * out(c), c


def step_gru(x, h, c, w, r, wb, rb, p, functions, attributes):
    f, g = functions
    (xz, xr, xh), (rz, rr, rh), (bz, br, bh) = (
        np.split(a, 3) for a in (w @ x + wb, r, rb)
    )
    z, reset = f(xz + rz @ h + bz), f(xr + rr @ h + br)
    if attributes.get("linear_before_reset"):
        candidate = g(xh + reset * (rh @ h + bh))
    else:
        candidate = g(xh + rh @ (reset * h) + bh)
    return (1 - z) * candidate + z * h, c


def step_rnn(x, h, c, w, r, wb, rb, p, functions, attributes):
    return functions[0](w @ x + r @ h + wb + rb), c


def run_layer(kind, inputs, attributes):
    """Returns Y, Y_h and Y_c, given the inputs by their names in ONNX."""
    given = {name: value.astype(np.float64) for name, value in inputs.items()}
    if attributes.get("layout"):
        for name in {"X", "initial_h", "initial_c"} & set(given):
            given[name] = given[name].swapaxes(0, 1)
    x, w, r = given["X"], given["W"], given["R"]
    (steps, batch, _), (directions, rows, hidden) = x.shape, r.shape
    b = given.get("B", np.zeros((directions, 2 * rows)))
    p = given.get("P", np.zeros((directions, 3 * hidden)))
    h = given.get("initial_h", np.zeros((directions, batch, hidden)))
    c = given.get("initial_c", np.zeros((directions, batch, hidden)))
    lengths = inputs.get("sequence_lens", [steps] * batch)
    names = attributes.get("activations", DEFAULTS[kind] * directions)
    functions = np.split(np.array(bind_activations(names, attributes)), directions)
    step = {"LSTM": step_lstm, "GRU": step_gru, "RNN": step_rnn}[kind]

    y = np.zeros((steps, directions, batch, hidden))
    for d, n in np.ndindex(directions, batch):
        is_reverse = d == 1 or attributes.get("direction") == "reverse"
        weights = w[d], r[d], *np.split(b[d], 2), p[d]
        for t in range(lengths[n])[:: -1 if is_reverse else 1]:
            h[d, n], c[d, n] = step(
                x[t, n], h[d, n], c[d, n], *weights, functions[d], attributes
            )
            y[t, d, n] = h[d, n]
        if steps and not lengths[n]:
            h[d, n] = c[d, n] = 0
    if attributes.get("layout"):
        return y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), c.swapaxes(0, 1)
    return y, h, c
