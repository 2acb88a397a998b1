"""The random operators: their distributions, and what repeats."""

import math
import pickle

import mxlstm
import numpy as np
import pytest
from onnx_tools import make_model
from support import run_tool

COUNT = 100_000
# Kolmogorov and Smirnov's distance, which a true sample exceeds once in a million.
BOUND = 2.7 / COUNT**0.5


def open_session(body, inputs="float[N] x", weights=None, **options):
    model = make_model(body, inputs, **(weights or {}))
    return mxlstm.InferenceSession(model.SerializeToString(), **options)


def draw(session, count=8):
    return np.stack(session.run(None, {"x": np.zeros(count, np.float32)}))


@pytest.mark.parametrize("dtype", [1, 11])
def test_uniform_and_normal_numbers(dtype):
    session = open_session(f"""
        y = RandomUniformLike<dtype = {dtype}, low = -1.0, high = 3.0>(x)
        y1 = RandomNormalLike<dtype = {dtype}, mean = 2.0, scale = 0.5>(x)
        y2 = RandomUniform<dtype = {dtype}, shape = [{COUNT}]>()
        y3 = RandomNormal<dtype = {dtype}, shape = [{COUNT}]>()""")
    session.set_seed(1)
    first, second = draw(session, COUNT), draw(session, COUNT)
    normal = np.vectorize(lambda z: (1 + math.erf(z / 2**0.5)) / 2)
    shares = [
        (first[0] + 1) / 4,
        normal(2 * (first[1] - 2)),
        first[2],
        normal(first[3]),
    ]
    assert np.abs(np.sort(shares) - np.arange(COUNT) / COUNT).max() < BOUND
    # Nodes, calls and neighbours are independent.
    correlations = np.corrcoef([*first, *second, *np.roll(first, 1, 1)])
    assert np.abs(correlations - np.eye(12)).max() < 2 * BOUND


def test_discrete_draws():
    chances = np.float32([[0.1, 0, 0.6, 0.3], [0, 0, 1, 0]])
    with np.errstate(divide="ignore"):
        weights = {"logits": np.log(chances) + 50, "p": np.float32(0.2), "yes": True}
    session = open_session(
        f"""y = Multinomial<sample_size = {COUNT}>(logits)
        a = Add(x, p) y1 = Bernoulli(a) y2, y3 = Dropout(a, p, yes)""",
        weights=weights,
    )
    session.set_seed(1)
    classes, ones, kept, mask = session.run(None, {"x": np.zeros(COUNT, np.float32)})
    shares = np.array([np.bincount(row, minlength=4) for row in classes]) / COUNT
    assert np.abs(shares - chances).max() < BOUND and not shares[chances == 0].any()
    assert abs(ones.mean() - 0.2) < BOUND and abs(mask.mean() - 0.8) < BOUND
    np.testing.assert_allclose(kept, mask * 0.25, rtol=1e-6)


def test_each_context_has_a_generator_that_can_be_seeded():
    body = "y = RandomUniformLike(x) y1 = RandomUniformLike<seed = 4.0>(x)"
    session = open_session(body)
    a, b = draw(session), draw(session.new_stream())
    assert (a[0] != b[0]).any() and (a[1] == b[1]).all()

    session.set_seed(7)
    calls = [draw(session), draw(session)]
    assert (calls[0] != calls[1]).any(1).all()
    for options in [{"backend": "loops"}, {"threads": 2}, {"device": "pipeline"}]:
        other = open_session(body, **options)
        other.set_seed(7)
        np.testing.assert_array_equal([draw(other), draw(other)], calls)
    copy = pickle.loads(pickle.dumps(session))
    np.testing.assert_array_equal(draw(copy), draw(session))


def test_mx_run_takes_a_seed(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(
        make_model("y = RandomNormal<shape = [4]>()", "").SerializeToString()
    )
    texts = [run_tool("mx-run", path, f"--seed={n}").stdout for n in [1, 1, 2]]
    assert texts[0] == texts[1] != texts[2]


def test_each_pass_of_a_loop_draws_anew():
    session = open_session("""y = Loop(#6, "") <body = b (int64 i, bool go) => (on, r) {
        on = Identity(go) r = RandomUniformLike(x) }>""")
    session.set_seed(1)
    assert len(np.unique(draw(session))) == 6 * 8


def test_dropout_that_was_left_in_training_mode_warns(capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("MX_CACHE_DIR", str(tmp_path))
    weights = {"p": np.float32(0.5), "yes": True}
    session = open_session("a = Cos(x) y = Dropout(a, p, yes)", weights=weights)
    assert (draw(session) == 1).all()
    assert capfd.readouterr().err.count("model.eval()") == 1


def test_the_adjoint_uses_the_numbers_of_its_own_call():
    body = "r = RandomNormalLike(x) y = Mul(x, r)"
    ones = np.ones(8, np.float32)
    y, slope = open_session(body, mode="adjoint").run(None, {"x": ones, "d_y": ones})
    np.testing.assert_array_equal(slope, y)
    with pytest.raises(mxlstm.CompileError, match="random numbers"):
        open_session(body, mode="forward")
