"""Random LSTMs against ONNX Runtime, at sizes that fill no vector."""

import mxlstm
import numpy as np
import pytest
from layers import make_layer, run_onnxruntime
from session_models import assert_close, normal, parse

BATCHES = [1, 5, 7]
sizes = pytest.mark.parametrize("hidden", [1, 3, 36, 257])
backends = pytest.mark.parametrize("backend", ["halide", "loops"])


def compare(random, x_shape, hidden, runs, **options):
    directions, with_state = random.integers(1, 3), random.random() < 0.5
    model = make_layer(random, "LSTM", x_shape, hidden, directions, with_state)
    session = mxlstm.InferenceSession(model, **options)
    for steps, batch in runs:
        feeds = {"x": random.standard_normal((steps, batch, x_shape[2]), np.float32)}
        for name in ["h0", "c0"] * with_state:
            feeds[name] = random.standard_normal(
                (directions, batch, hidden), np.float32
            )
        assert_close(session.run(None, feeds), run_onnxruntime(model, feeds))


@backends
@sizes
@pytest.mark.parametrize("batch", BATCHES)
def test_fixed_shapes(backend, hidden, batch):
    random = np.random.default_rng([hidden, batch])
    steps, inputs = random.integers(1, 40, 2)
    compare(random, (steps, batch, inputs), hidden, [(steps, batch)], backend=backend)


@backends
@sizes
def test_dynamic_length_and_batch(backend, hidden):
    random = np.random.default_rng(hidden)
    runs = [(random.integers(1, 12), batch) for batch in [*BATCHES, 2, 13, 3, 4]]
    x_shape = ("T", "N", random.integers(1, 40))
    compare(random, x_shape, hidden, [*runs, (101, 1)], backend=backend)


@pytest.mark.parametrize("batch", [4, 9, "N"])
def test_weights_beyond_the_second_cache(batch):
    runs = [(17, n) for n in ([5, 12, 13, 25] if batch == "N" else [batch])]
    compare(np.random.default_rng(4), (17, batch, 600), 260, runs)


def test_lengths_around_a_chunk():
    runs = [
        (t, n) for t in [1, 2, 3, 29, 31, 48, 49, 96, 97, 200] for n in [1, 2, 3, 4]
    ]
    compare(np.random.default_rng(3), ("T", "N", 40), 36, runs)


@pytest.mark.parametrize("batch", [1, 7, "N"])
def test_two_threads(batch):
    runs = [(9, n) for n in ([1, 2, 13] if batch == "N" else [batch])]
    compare(np.random.default_rng(2), (9, batch, 70), 257, runs, threads=2)


def test_inlined_kernels_see_each_others_stores():
    graph = "g (int64[2] x) => (int64[2] v, int64[2] i) { v, i = TopK(x, k) }"
    session = mxlstm.InferenceSession(parse(graph, k=np.array([2])).SerializeToString())
    values, indexes = session.run(None, {"x": np.array([5, 11])})
    assert (values.tolist(), indexes.tolist()) == ([11, 5], [1, 0])


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("steps", "index"), [("T", -1), (9, 0), (9, 4)])
def test_one_step_of_the_output(direction, steps, index):
    graph = f"""g (float[{steps}, 3, 5] x) => (float[3, ?] step) {{
        y = GRU<hidden_size = 7, direction = "{direction}">(x, w, r)
        rows = Transpose<perm = [2, 0, 1, 3]>(y)
        flat = Reshape(rows, shape)
        step = Gather<axis = 1>(flat, index)
    }}"""
    count = 1 + (direction == "bidirectional")
    model = parse(
        graph,
        w=normal(count, 21, 5),
        r=normal(count, 21, 7) / 3,
        shape=np.array([0, 0, -1]),
        index=np.array(index),
    ).SerializeToString()
    session = mxlstm.InferenceSession(model)
    for length in [1, 2, 9] if steps == "T" else [steps]:
        feeds = {"x": normal(length, 3, 5)}
        assert_close(session.run(None, feeds), run_onnxruntime(model, feeds))


@pytest.mark.parametrize("precision", ["f32", "f16", "int8"])
@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_both_loops_of_a_dynamic_layer_share_their_weights(kind, precision, tmp_path):
    def measure(steps):
        model = make_layer(np.random.default_rng(0), kind, (steps, 1, 1000), 240)
        mxlstm.compile(model, tmp_path / "layer.so", precision=precision)
        return (tmp_path / "layer.so").stat().st_size

    assert measure("T") < 1.3 * measure(1)
