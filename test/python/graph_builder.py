"""Grows an ONNX graph a layer at a time, and knows what each value holds.

ONNX Runtime runs every layer that is proposed. One that it refuses, or whose
result would turn on a rounding error, is dropped.
"""

from dataclasses import dataclass

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

OPSETS = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
MAX_ELEMENTS = 400_000
# Errors of this relative size must not grow by more than this factor in a layer.
NOISE, MAX_GROWTH = 3e-5, 30


class Unfit(Exception):
    """The proposed layer does not suit the values that it was given."""


def require(condition):
    if not condition:
        raise Unfit


def widen_transforms(model):
    """In float32, ONNX Runtime's DFT of most lengths loses two digits."""
    wide = type(model)()
    wide.CopyFrom(model)
    del wide.graph.node[:]
    for node in model.graph.node:
        if node.op_type != "DFT":
            wide.graph.node.append(node)
            continue
        x, y = node.input[0], node.output[0]
        wide.graph.node.append(helper.make_node("Cast", [x], [f"{y}.in"], to=11))
        wide.graph.node.append(node)
        wide.graph.node[-1].input[0] = f"{y}.in"
        wide.graph.node[-1].output[0] = f"{y}.out"
        wide.graph.node.append(helper.make_node("CastLike", [f"{y}.out", x], [y]))
    return wide


def open_oracle(model):
    model = widen_transforms(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def describe(name, dtype=np.float32, shape=None):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, shape)


@dataclass
class Value:
    name: str
    # What it holds in each run.
    arrays: list
    # Whether no rounding has happened on the way.
    is_exact: bool = False

    @property
    def shape(self):
        """The sizes, with None for one that differs between the runs."""
        sizes = zip(*(array.shape for array in self.arrays), strict=True)
        return [same[0] if len(set(same)) == 1 else None for same in sizes]

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def is_ever_empty(self):
        return any(array.size == 0 for array in self.arrays)

    def fixed(self, axis):
        require(self.shape[axis] is not None)
        return self.shape[axis]

    def least(self, axis):
        return min(array.shape[axis] for array in self.arrays)

    def describe(self):
        return describe(self.name, self.arrays[0].dtype, self.shape)


class Builder:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.weights, self.values = [], [], []
        # Pairs of an output and the input that it feeds, which starts as zeros.
        self.states = []
        self.count = 0

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def chance(self, probability=0.5):
        return bool(self.random.random() < probability)

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def store(self, array, dtype=None):
        self.weights.append(
            numpy_helper.from_array(np.asarray(array, dtype), self.name())
        )
        return self.weights[-1].name

    def real(self, number):
        return self.store(number, np.float32)

    def ints(self, *numbers):
        return self.store(numbers, np.int64)

    def draw(self, *shape, fan_in=1):
        return self.real(
            self.random.uniform(-1, 1, shape) * (3 / max(fan_in, 1)) ** 0.5
        )

    def op(self, kind, *inputs, outputs=1, **attributes):
        names = [self.name() for _ in range(outputs)]
        domain, _, kind = kind.rpartition(".")
        inputs = [x.name if isinstance(x, Value) else x for x in inputs]
        self.nodes.append(
            helper.make_node(kind, inputs, names, domain=domain, **attributes)
        )
        return names[0] if outputs == 1 else names

    def subgraph(self, inputs, body):
        """Returns the graph that `body` builds of inputs (dtype, shape)."""
        outer, self.nodes = self.nodes, []
        try:
            ports = [describe(self.name(), *port) for port in inputs]
            results = body(*(port.name for port in ports))
            results = [self.op("Identity", name) for name in results]
            results = [helper.make_empty_tensor_value_info(name) for name in results]
            return helper.make_graph(self.nodes, self.name(), ports, results)
        finally:
            self.nodes = outer

    def make_model(self, inputs, outputs, first_node=0, first_weight=0):
        nodes, weights = self.nodes[first_node:], self.weights[first_weight:]
        graph = helper.make_graph(nodes, "random", inputs, outputs, weights)
        return helper.make_model(graph, opset_imports=OPSETS, ir_version=10)

    def add(self, layer, x, is_exact=False):
        """Adds `layer(self, x)` to the values, unless it is unfit."""
        marks = len(self.nodes), len(self.weights), len(self.states)
        try:
            name = layer(self, x)
            value = Value(name, self.evaluate(name, *marks), is_exact and x.is_exact)
        except Unfit:
            del self.nodes[marks[0] :], self.weights[marks[1] :]
            del self.states[marks[2] :]
            return False
        self.values.append(value)
        return True

    def evaluate(self, name, first_node, first_weight, first_state):
        sources = [*self.values, *(state for _, state in self.states[first_state:])]
        ports = [value.describe() for value in sources]
        output = helper.make_empty_tensor_value_info(name)
        model = self.make_model(ports, [output], first_node, first_weight)

        def disturb(value, array, signs):
            if value.is_exact or not array.size:
                return array
            noise = NOISE * max(1, np.abs(array).max()) * signs[value.name]
            return (array + noise).astype(array.dtype)

        arrays = []
        try:
            session = open_oracle(model)
            for run in range(len(sources[0].arrays)):
                feed = {value.name: value.arrays[run] for value in sources}
                (y,) = session.run(None, feed)
                require(y.size <= MAX_ELEMENTS and (np.abs(y) < 1000).all())
                require(y.ndim and y.ndim == (arrays or [y])[0].ndim)
                signs = {
                    n: self.random.choice([-1, 1], x.shape) for n, x in feed.items()
                }
                for _ in range(2):
                    signs = {name: -sign for name, sign in signs.items()}
                    moved = {v.name: disturb(v, v.arrays[run], signs) for v in sources}
                    (other,) = session.run(None, moved)
                    bound = NOISE * MAX_GROWTH * np.abs(y).max(initial=1)
                    require(other.shape == y.shape and (abs(other - y) <= bound).all())
                arrays.append(y)
        except Exception as error:
            require(not type(error).__module__.startswith("onnxruntime"))
            raise
        return arrays
