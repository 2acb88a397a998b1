"""Random graphs of views, maps and reductions, through kernels, against NumPy."""

import os

import mxlstm
import numpy as np
import pytest
from layers import make_layer, run_onnxruntime
from onnx import TensorProto, helper, numpy_helper
from session_models import assert_close
from support import run_tool

SEEDS = range(int(os.environ.get("MX_FUSION_SEEDS", "8")))
SIZES = [1, 2, 3, 5, 16, 17, 33]


class Graph:
    """Adds nodes at random, and computes each value in float64 as it goes."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.weights = [], []
        self.x = self.draw(self.random.choice(SIZES, 3))
        self.values = {"x": self.x.astype(np.float64)}

    def draw(self, shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def constant(self, value):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add(self, kind, inputs, value, **attributes):
        name = f"v{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        self.values[name] = value

    def choose(self, names):
        """Prefers late values, which makes chains."""
        return names[-min(len(names), self.random.geometric(0.6))]

    def grow(self):
        name = self.choose(list(self.values))
        v, axis = self.values[name], int(self.random.integers(3))
        alike = self.choose([n for n, w in self.values.items() if w.shape == v.shape])
        other = self.values[alike]
        match self.random.integers(11):
            case 0:
                self.add("Tanh", [name], np.tanh(v))
            case 1:
                self.add("Sub", [name, alike], v - other)
            case 2:
                w = self.draw(np.where(self.random.random(3) < 0.5, v.shape, 1))
                self.add("Mul", [name, w], v * w)
            case 3:
                order = self.random.permutation(3).tolist()
                self.add("Transpose", [name], v.transpose(order), perm=order)
            case 4:
                start = int(self.random.integers(v.shape[axis]))
                step = int(self.random.choice([1, 1, 2, -1]))
                kept = np.arange(v.shape[axis])[start::step]
                bounds = [[start], [step * 1000], [axis], [step]]
                self.add("Slice", [name, *bounds], v.take(kept, axis))
            case 5:
                w = self.draw((v.shape[2], self.random.choice(SIZES))) / v.shape[2]
                self.add("MatMul", [name, w], v @ w)
            case 6:
                kind, reduce = [("Mean", np.mean), ("Max", np.max)][axis % 2]
                axes = sorted({axis, int(self.random.integers(3))})
                reduced = reduce(v, tuple(axes), keepdims=True)
                self.add("Reduce" + kind, [name], reduced, axes=axes)
                self.add("Sub", [name, list(self.values)[-1]], v - reduced)
            case 7 if v.size < 5000:
                joined = np.concatenate([v, other], axis)
                self.add("Concat", [name, alike], joined, axis=axis)
            case 8:
                pads = self.random.integers(2, size=(2, 3))
                self.add("Pad", [name, pads.ravel()], np.pad(v, pads.T))
            case 9:
                at = self.random.integers(-v.shape[axis], v.shape[axis], 3)
                self.add("Gather", [name, at], v.take(at, axis), axis=axis)
            case 10:
                product = np.einsum("abk,ack->abc", np.tanh(v), other)
                self.add("Tanh", [name], np.tanh(v))
                inputs = [list(self.values)[-1], alike]
                self.add("Einsum", inputs, product, equation="abk,ack->abc")

    def to_onnx(self, shape):
        """Returns a model of every value that no node reads, and some others."""
        read = {name for node in self.nodes for name in node.input}
        names = list(self.values)[1:]
        outputs = [n for n in names if n not in read or self.random.random() < 0.2]
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
            [
                helper.make_tensor_value_info(n, TensorProto.FLOAT, None)
                for n in outputs
            ],
            self.weights,
        )
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return model.SerializeToString(), [self.values[name] for name in outputs]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed, tmp_path):
    graph = Graph(seed)
    while len(graph.nodes) < 12:
        graph.grow()
    shape = [f"d{i}" if (seed >> i) % 8 > 5 else n for i, n in enumerate(graph.x.shape)]
    model, expected = graph.to_onnx(shape)
    source, library = tmp_path / "random.onnx", tmp_path / "random.so"
    source.write_bytes(model)
    run_tool("mx-compile", source, "-o", library)
    outputs = mxlstm.InferenceSession(library, threads=2).run(None, {"x": graph.x})
    for got, wanted in zip(outputs, expected, strict=True):
        assert got.shape == wanted.shape
        scale = max(1, np.abs(wanted).max())
        np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-5 * scale)


@pytest.mark.parametrize(
    "flag", ["--intermediates=root", "--intermediates=inline", "--tile-rows=2"]
)
def test_steered_schedule(flag, tmp_path):
    random = np.random.default_rng(0)
    feeds = {"x": random.standard_normal((4, 5, 9), np.float32)}
    model = make_layer(random, "LSTM", feeds["x"].shape, 40)
    source, library = tmp_path / "layer.onnx", tmp_path / "layer.so"
    source.write_bytes(model)
    run_tool("mx-compile", source, "-o", library, flag)
    outputs = mxlstm.InferenceSession(library).run(None, feeds)
    assert_close(outputs, run_onnxruntime(model, feeds))
