"""Feeding a sequence in pieces, with the state inside the model."""

import itertools

import mxlstm
import numpy as np
import pytest
from onnx_tools import assert_same, normal, parse, run_onnxruntime

WEIGHTS = {
    "W": normal(1, 20, 3),
    "R": normal(1, 20, 5) / 3,
    "V": normal(1, 12, 5),
    "U": normal(1, 12, 4) / 3,
    "taps": normal(4, 4, 3) / 3,
}

# Two layers and a causal convolution. The LSTM's states are packed in one tensor,
# and the convolution's is the end of its input.
MODEL = parse(
    """g (float[T, N, 3] x, float[2, N, 5] hc, float[1, N, 4] g, float[N, 4, 2] tail)
        => (y, next_hc, next_g, next_tail)
        <int64[1] one = {1}, int64[1] two = {2}, int64[1] from = {-2},
         int64[1] end = {9223372036854775807}> {
        h, c = Split<num_outputs = 2>(hc)
        a, next_h, next_c = LSTM<hidden_size = 5>(x, W, R, "", "", h, c)
        next_hc = Concat<axis = 0>(next_h, next_c)
        flat_a = Squeeze(a, one)
        b, next_g = GRU<hidden_size = 4>(flat_a, V, U, "", "", g)
        flat_b = Squeeze(b, one)
        frames = Transpose<perm = [1, 2, 0]>(flat_b)
        window = Concat<axis = 2>(tail, frames)
        next_tail = Slice(window, from, end, two)
        y = Conv(window, taps)
    }""",
    **WEIGHTS,
)


@pytest.fixture(scope="module")
def compiled():
    state = {f"next_{name}": name for name in ("hc", "g", "tail")}
    return mxlstm.InferenceSession(MODEL.SerializeToString(), state=state)


def run_whole(x):
    batch = x.shape[1]
    shapes = (2, batch, 5), (1, batch, 4), (batch, 4, 2)
    return run_onnxruntime(MODEL, x, *(np.zeros(s, np.float32) for s in shapes))


def feed(stream, x):
    return stream.run(None, {"x": x})[0]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("cuts", [[], range(1, 12), [0, 0, 5, 5, 6, 12], [2, 11]])
def test_pieces_equal_the_whole(compiled, cuts, batch):
    stream, x = compiled.new_stream(), normal(12, batch, 3)
    y = np.concatenate([feed(stream, piece) for piece in np.split(x, cuts)], 2)
    assert_same([y, *stream.get_state().values()], run_whole(x))


def test_a_piece_of_no_steps_leaves_the_state(compiled):
    stream = compiled.new_stream()
    feed(stream, normal(3, 2, 3))
    before = stream.get_state()
    assert feed(stream, normal(0, 2, 3)).shape == (2, 4, 0)
    assert_same(stream.get_state().values(), before.values(), rtol=0, atol=0)


def test_streams_are_independent(compiled):
    inputs = [normal(6, 1, 3, seed=1), normal(6, 1, 3, seed=2), normal(6, 4, 3)]
    streams = [compiled.new_stream() for _ in inputs]
    frames = [[] for _ in inputs]
    for t, k in itertools.product(range(6), range(3)):
        frames[k].append(feed(streams[k], inputs[k][t : t + 1]))
    assert_same(
        [np.concatenate(y, 2) for y in frames], [run_whole(x)[0] for x in inputs]
    )


def test_save_restore_and_reset(compiled):
    stream, other, x = compiled.new_stream(), compiled.new_stream(), normal(8, 2, 3)
    (whole, *_) = run_whole(x)
    feed(stream, x[:5])
    other.set_state(stream.get_state())
    assert_same([feed(other, x[5:])], [whole[..., 5:]])
    stream.reset_state()
    assert_same([feed(stream, x)], [whole])


def test_a_failed_call_leaves_the_state(compiled):
    stream, x = compiled.new_stream(), normal(8, 2, 3)
    feed(stream, x[:5])
    with pytest.raises(mxlstm.ModelError, match="'a': dimension 1 of initial_h"):
        feed(stream, normal(1, 3, 3))
    assert_same([feed(stream, x[5:])], [run_whole(x)[0][..., 5:]])
