"""Small ONNX models for the tests of the Python package."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper


def parse(graph, **weights):
    header = '<ir_version: 9, opset_import: ["" : 18], producer_name: "tests">'
    model = onnx.parser.parse_model(header + graph)
    model.graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in weights.items()
    )
    return model


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def recurrent(seed=0):
    """An RNN whose state goes in as `h` and comes out as `next`."""
    graph = """rnn (float[T, 2, 3] x, float[1, 2, 5] h)
        => (float[T, 1, 2, 5] y, float[1, 2, 5] next) {
        y, next = RNN<hidden_size = 5>(x, w, r, "", "", h)
    }"""
    model = parse(graph, w=normal(1, 5, 3, seed=seed), r=normal(1, 5, 5) / 4)
    onnx.helper.set_model_props(model, {"task": "test"})
    return model


def feed(steps=4, seed=1):
    return {"x": normal(steps, 2, 3, seed=seed), "h": normal(1, 2, 5)}


def assert_close(actual, expected):
    for a, e in zip(actual, expected, strict=True):
        np.testing.assert_allclose(a, e, atol=1e-5, strict=True)
