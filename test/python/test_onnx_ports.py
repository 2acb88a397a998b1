"""Inputs that a call may omit, and outputs whose rank varies."""

import mxlstm
import numpy as np
import onnx
import pytest
from onnx_tools import assert_same, make_model, normal, parse, run_onnxruntime
from support import run_tool

X, H = normal(3, 2, 4), normal(1, 2, 5)
WEIGHTS = {"w": normal(1, 5, 4) / 2, "r": normal(1, 5, 5) / 2}
CELL = 'y, y1 = RNN<hidden_size = 5>(x, w, r, "", "", {})'
PLAIN = make_model(CELL.format("h"), "float[T, 2, 4] x, float[1, 2, 5] h", **WEIGHTS)


def open_session(model, **options):
    return mxlstm.InferenceSession(model.SerializeToString(), **options)


def get_names(ports):
    return [port.name for port in ports]


def make_optional():
    body = """given = OptionalHasElement(h)
        start = If(given) <then_branch = t () => (a) { a = OptionalGetElement(h) },
                           else_branch = e () => (b) { b = Neg(stored) }>"""
    inputs = "float[T, 2, 4] x, optional(float[1, 2, 5]) h"
    return make_model(f"{body} {CELL.format('start')}", inputs, stored=-H, **WEIGHTS)


def make_overridable(listed=""):
    inputs = f"float[T, 2, 4] x, float[1, 2, 5] h {listed}"
    return make_model(CELL.format("h"), inputs, h=H, **WEIGHTS)


EVERY_WEIGHT = ", float[1, 5, 4] w, float[1, 5, 5] r"
MODELS = [make_optional(), make_overridable(), make_overridable(EVERY_WEIGHT)]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("device", [None, "pipeline"])
def test_a_library_takes_it_or_not(model, device, tmp_path):
    mxlstm.compile(model.SerializeToString(), tmp_path / "model.so", device=device)
    session = mxlstm.InferenceSession(tmp_path / "model.so")
    # Zeros are what stands in for an optional, and still count as a value.
    for feed, h in [({}, H), ({"h": 0 * H}, 0 * H), ({"h": None}, H)]:
        expected = run_onnxruntime(PLAIN, X, h)
        assert_same(session.run(None, {"x": X, **feed}), expected)
        with mxlstm.AsyncRuntime(session) as runtime:
            stream = runtime.open()
            stream.send({"x": X, **feed})
            assert_same(stream.receive(), expected)


@pytest.mark.parametrize("model", MODELS)
def test_it_may_be_a_state(model):
    session = open_session(model, state={"y1": "h"})
    whole = run_onnxruntime(PLAIN, np.concatenate([X, X]), H)[0]
    for _ in range(2):
        pieces = [session.run(None, {"x": X})[0] for _ in range(2)]
        assert_same([np.concatenate(pieces)], [whole])
        session.reset_state()


def test_ports_are_described_as_in_onnx_runtime():
    session = open_session(make_optional())
    assert session.get_inputs()[1].type == "optional(tensor(float))"
    session = open_session(make_overridable())
    assert get_names(session.get_inputs()) == ["x"]
    assert get_names(session.get_overridable_initializers()) == ["h"]
    assert session.get_defaults() == {}


def test_weights_that_are_listed_by_habit_stay_weights_until_they_are_fed(tmp_path):
    model = make_overridable(EVERY_WEIGHT)
    session = open_session(model)
    assert '"w"' not in session.get_ir().partition("@main")[2].partition("\n")[0]
    (y,) = session.run(["y"], {"x": 2 * X, "w": WEIGHTS["w"] / 2})
    assert_same([y], run_onnxruntime(PLAIN, X, H)[:1])

    onnx.save(model, tmp_path / "model.onnx")
    for name, value in {"x": 2 * X, "w": WEIGHTS["w"] / 2}.items():
        np.save(tmp_path / f"{name}.npy", value)
    flags = ["--input=x=x.npy", "--input=w=w.npy", "--output-dir=."]
    run_tool("mx-run", "model.onnx", *flags, cwd=tmp_path)
    assert_same([np.load(tmp_path / "output_0.npy")], [y])
    with pytest.raises(mxlstm.CompileError, match="'q', which is no initializer"):
        open_session(model, overridable=["q"])


def test_an_initializer_that_decides_a_rank_stays_constant():
    model = parse("g (float[N, 1] x, int64[A] a) => (y) { y = Squeeze(x, a) }", a=[1])
    assert open_session(model).run(None, {"x": normal(1, 1)})[0].shape == (1,)


def test_an_optional_without_a_value_is_an_error_where_it_is_read():
    model = make_model("y = OptionalGetElement(x)", "optional(float) x")
    session = open_session(model)
    assert session.run(None, {"x": np.float32(3)}) == [3]
    with pytest.raises(mxlstm.ModelError, match="the optional has no value"):
        session.run(None, {})


def test_optionals_pass_through_branches_and_loops():
    body = """none = Optional<type = float[2]>()
        last = Loop(n, "", none)
          <body = b (int64 i, bool go, optional(float[2]) v) => (on, w) {
          on = Identity(go) has = OptionalHasElement(v)
          w = If(has) <then_branch = t () => (a) { a = Optional<type = float[2]>() },
                       else_branch = e () => (c) { c = Optional(x) }> }>
        y = OptionalHasElement(last)"""
    session = open_session(make_model(body, "float[2] x, int64 n"))
    for n in range(4):
        assert session.run(None, {"x": normal(2), "n": n}) == [n % 2]


@pytest.mark.parametrize("device", [None, "pipeline"])
def test_one_library_gives_each_rank(device, tmp_path):
    model = make_model("a = Exp(x) y = Squeeze(a)", "float[N, 1, T] x")
    mxlstm.compile(model.SerializeToString(), tmp_path / "model.so", device=device)
    session = mxlstm.InferenceSession(tmp_path / "model.so")
    with mxlstm.AsyncRuntime(session) as runtime:
        stream = runtime.open()
        for x in [normal(n, 1, t) for n in [1, 3] for t in [0, 1, 5]]:
            stream.send({"x": x})
            for got in [session.run(None, {"x": x}), stream.receive()]:
                assert_same(got, [np.exp(x).squeeze()])
