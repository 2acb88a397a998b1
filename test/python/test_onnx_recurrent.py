"""Random combinations of everything that LSTM, GRU and RNN can be given."""

import itertools

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx_tools import (
    BACKENDS,
    EXHAUSTIVE,
    Case,
    Library,
    ToolError,
    assert_same,
    check_together,
    normal,
    parse,
    run_onnxruntime,
)
from recurrent_reference import ACTIVATIONS, DEFAULTS, GATES, run_layer

INPUTS = ["X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"]
TOLERANCES = {"float32": 2e-5, "float64": 1e-12, "float16": 2e-3}


def draw_attributes(random, kind, directions, hidden):
    def sometimes(share=0.5):
        return random.random() < share

    attributes = {}
    if directions == 2 or sometimes():
        one_way = str(random.choice(["forward", "reverse"]))
        attributes["direction"] = "bidirectional" if directions == 2 else one_way
    if sometimes(0.7):
        attributes["hidden_size"] = hidden
    if sometimes(0.4):
        attributes["layout"] = 1
    if sometimes(0.3):
        attributes["clip"] = float(np.float32(random.uniform(0.2, 2)))
    if kind != "RNN" and sometimes():
        attributes["input_forget" if kind == "LSTM" else "linear_before_reset"] = 1
    if sometimes(0.6):
        names = random.choice(list(ACTIVATIONS), directions * len(DEFAULTS[kind]))
        spell = random.choice([str, str.lower, str.upper])
        attributes["activations"] = [spell(name) for name in names]
        for rank, parameter in enumerate(["alpha", "beta"]):
            takers = sum(len(ACTIVATIONS[name][1]) > rank for name in names)
            if count := random.integers(takers + 1):
                values = random.uniform(0.1, 0.9, count).astype(np.float32)
                attributes[f"activation_{parameter}"] = values.tolist()
    return attributes


def draw_case(seed):
    random = np.random.default_rng(seed)
    kind = ["LSTM", "GRU", "RNN", "LSTM"][seed % 4]
    dtype = np.dtype(random.choice(list(TOLERANCES), p=[0.6, 0.3, 0.1]))
    directions, hidden, width = (
        int(random.choice(sizes)) for sizes in ([1, 1, 2], [1, 3, 8, 19], [1, 5])
    )
    attributes = draw_attributes(random, kind, directions, hidden)
    order = slice(None, None, -1 if attributes.get("layout") else 1)
    rows = GATES[kind] * hidden

    def get_shapes(steps, batch):
        state = [*(directions, batch)[order], hidden]
        return {
            "X": [*(steps, batch)[order], width],
            "W": [directions, rows, width],
            "R": [directions, rows, hidden],
            "B": [directions, 2 * rows],
            "sequence_lens": [batch],
            "initial_h": state,
            "initial_c": state,
            "P": [directions, 3 * hidden],
        }

    def draw(name, steps, batch):
        if name == "sequence_lens":
            return random.integers(0, steps + 1, batch, np.int32)
        scale = 1 / hidden if name in ("R", "P") else 0.7
        shape = get_shapes(steps, batch)[name]
        return random.uniform(-scale, scale, shape).astype(dtype)

    optional = INPUTS[3 : 8 if kind == "LSTM" else 6]
    names = INPUTS[:3] + [name for name in optional if random.random() < 0.6]
    # Weights are stored, computed in the graph, or fed with each call.
    source = random.choice(["stored", "computed", "fed"], p=[0.6, 0.2, 0.2])
    weights = [name for name in names if len(name) == 1 and name != "X"]
    stored = {name: draw(name, 0, 0) for name in weights if source != "fed"}
    nodes = [helper.make_node("Neg", [f"-{name}"], [name]) for name in stored]
    initializers = [numpy_helper.from_array(-v, f"-{n}") for n, v in stored.items()]
    if source == "stored":
        nodes = []
        initializers = [numpy_helper.from_array(v, n) for n, v in stored.items()]

    all_outputs = ["Y", "Y_h", "Y_c"][: 3 if kind == "LSTM" else 2]
    outputs = [n for n in all_outputs if random.random() < 0.7] or ["Y"]
    nodes.append(
        helper.make_node(
            kind,
            [name if name in names else "" for name in INPUTS[: 3 + len(optional)]],
            [name if name in outputs else "" for name in all_outputs],
            **attributes,
        )
    )

    steps, batch = int(random.choice([1, 2, 5])), int(random.choice([1, 2, 7]))
    is_dynamic = random.random() < 0.5
    sizes = [(steps, batch), (3, 9), (0, 2), (4, 0), (1, 1)]
    runs = []
    for size in sizes if is_dynamic else sizes[:1] * 2:
        fed = {name: draw(name, *size) for name in names if name not in stored}
        results = dict(zip(all_outputs, run_layer(kind, fed | stored, attributes)))
        runs.append((list(fed.values()), [results[n].astype(dtype) for n in outputs]))

    declared = get_shapes(*(("T", "N") if is_dynamic else sizes[0]))
    ports = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(value.dtype), declared[name]
        )
        for name, value in fed.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, kind, ports, results, initializers)
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10
    )
    return Case(model, runs, TOLERANCES[dtype.name], TOLERANCES[dtype.name])


BATCHES = itertools.product(BACKENDS, range(0, 400, 8))
SAMPLE = [("loops", 0), ("loops", 8), ("loops", 16), ("halide", 24)]


@pytest.mark.parametrize(("backend", "first"), list(BATCHES) if EXHAUSTIVE else SAMPLE)
def test_against_float64(backend, first):
    seeds = range(first, first + 8)
    check_together({f"seed{seed}": draw_case(seed) for seed in seeds}, backend)


def test_the_reference_agrees_with_onnx_runtime():
    """Checks the oracle itself, where ONNX Runtime follows the specification."""
    checked = 0
    for case in map(draw_case, range(300)):
        inputs, want = case.runs[0]
        node = case.model.graph.node[-1]
        given = {attribute.name for attribute in node.attribute}
        if (
            inputs[0].dtype == np.float32
            and "hidden_size" in given
            and not given & {"layout", "clip", "activations"}
        ):
            assert_same(run_onnxruntime(case.model, *inputs), want)
            checked += 1
    assert checked > 10


@pytest.fixture(scope="module", params=BACKENDS)
def lstm(request):
    """A layer with lengths, and its reference."""
    weights = {"W": normal(1, 20, 3), "R": normal(1, 20, 5)}
    graph = """g (float[T, N, 3] X, int32[N] lengths) => (Y, Y_h, Y_c) {
        [encoder] Y, Y_h, Y_c = LSTM(X, W, R, "", lengths)
    }"""
    library = Library(parse(graph, **weights), request.param)

    def reference(x, lengths):
        inputs = {"X": x, "sequence_lens": lengths, **weights}
        return [y.astype(np.float32) for y in run_layer("LSTM", inputs, {})]

    return library, reference


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 1e30, -1e30, 200])
def test_nan_spreads_and_huge_inputs_saturate(lstm, odd):
    library, reference = lstm
    x, lengths = normal(4, 3, 3), np.int32([4, 4, 1])
    # The last row's is in its padding, and must reach nothing.
    x[1, 1:, 0] = odd
    with np.errstate(invalid="ignore"):
        want = reference(x, lengths)
    assert np.isnan(want[0]).any() == np.isnan(odd)
    assert_same(library(x, lengths), want)


@pytest.mark.parametrize("lengths", [[2, 3], [-1, 2], [2, 2**31 - 1], [2], [2, 2, 2]])
def test_bad_lengths_name_the_node(lstm, lengths):
    with pytest.raises(ToolError, match="LSTM.*'encoder'.*(length|sequence_lens)"):
        lstm[0](normal(2, 2, 3), np.int32(lengths))
