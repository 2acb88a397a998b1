"""Random recurrent layers as ONNX files, and ONNX Runtime as their oracle."""

import numpy as np
import onnxruntime
from session_models import parse


def make_layer(random, kind, x_shape, hidden, directions=1, with_state=False):
    """Returns a layer with weights as PyTorch draws them. A size may be a name."""
    steps, batch, inputs = x_shape
    rows = {"LSTM": 4, "GRU": 3}[kind] * hidden
    state = f"float[{directions}, {batch}, {hidden}]"
    states = ["h", "c"] if kind == "LSTM" else ["h"]
    given = [f"{name}0" for name in states] if with_state else []
    direction = ["forward", "bidirectional"][directions - 1]
    graph = f"""layer (float[{steps}, {batch}, {inputs}] x
                       {"".join(f", {state} {name}" for name in given)})
        => (float[{steps}, {directions}, {batch}, {hidden}] y,
            {", ".join(f"{state} {name}" for name in states)}) {{
        y, {", ".join(states)} = {kind}<hidden_size = {hidden},
            direction = "{direction}">({", ".join(["x, w, r, b", '""', *given])})
    }}"""

    def draw(*shape):
        values = random.uniform(-1, 1, (directions, *shape)) / hidden**0.5
        return values.astype(np.float32)

    model = parse(graph, w=draw(rows, inputs), r=draw(rows, hidden), b=draw(2 * rows))
    return model.SerializeToString()


def run_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


def measure_error(got, expected):
    """Returns the relative error, in the Euclidean norm."""
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)
