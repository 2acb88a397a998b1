"""Whole sequences in chunks, and many streams in one call, against ONNX Runtime."""

import json
import pickle

import mxlstm
import numpy as np
import onnx
import pytest
from onnx_tools import assert_same, make_model, normal, run_onnxruntime, tool
from random_streams import join, run_in_chunks

WEIGHTS = {
    "a": normal(24, 24, 5) / 11,
    "u": normal(24, 24, 4) / 7,
    "W": normal(1, 72, 24) / 5,
    "R": normal(1, 72, 24, seed=1) / 7,
    "table": normal(7, 24),
}
GRU = """t = Transpose<perm = [2, 0, 1]>({}) s, h = GRU<hidden_size = 24{}>(t, W, R)
    q = Squeeze(s, #[1]) {} = Transpose<perm = [1, 2, 0]>(q)"""
DENOISER = f"""c = Conv<pads = [2, 2], strides = [2]>(x, a) {GRU.format("c", "", "g")}
    y = ConvTranspose<strides = [2], pads = [1, 1]>(g, u)"""
AXES = {"x": 2, "y": 2}


def build(body, inputs="float[N, 24, T] x", outputs="y"):
    used = {n: w for n, w in WEIGHTS.items() if f" {n})" in body or f"{n}," in body}
    model = make_model(body, inputs, **used)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in outputs.split())
    for node in model.graph.node:
        node.name = f"node_{node.output[0]}"
    return model


def open_stream(model, chunk=8, **options):
    options.setdefault("stream", {"x": (2, chunk)})
    return mxlstm.InferenceSession(model.SerializeToString(), **options)


def assert_streams(session, model, feed, axes=AXES, tolerance=1e-5):
    want = run_onnxruntime(model, *feed.values())
    assert_same(run_in_chunks(session, feed, axes), want, tolerance, tolerance)


@pytest.mark.parametrize(
    "options", [{}, {"backend": "loops"}, {"device": "pipeline"}, {"device": "dnnl"}]
)
def test_every_length(options):
    model = build(DENOISER)
    session = open_stream(model, **options)
    for length in *range(1, 20), 803:
        assert_streams(session, model, {"x": normal(1, 24, length)})


@pytest.mark.parametrize(("precision", "bound"), [("f16", 3e-3), ("int8", 0.1)])
def test_precision(precision, bound):
    # Smaller products stay in float32.
    weights = {"a": normal(64, 64, 3) / 14, "W": normal(1, 192, 64) / 8}
    body = "c = Conv<pads = [1, 1]>(x, a) " + GRU.format("c", "", "y").replace(
        "24", "64"
    )
    model = make_model(body, "float[1, 64, T] x", R=weights["W"][:, ::-1], **weights)
    feed = {"x": normal(1, 64, 50)}
    session = open_stream(model, precision=precision)
    assert_streams(session, model, feed, tolerance=bound)
    (narrow,) = run_in_chunks(session, feed, AXES)
    assert np.abs(narrow - run_onnxruntime(model, feed["x"])[0]).max() > 1e-5


def test_a_loop_of_one_step_over_the_last_axis():
    model = build("""n = Shape<start = 2>(x) steps = Squeeze(n) on = Cast<to = 9>(#1)
        s = Loop<body = step (int64 i, bool go) => (bool on2, float[1, 24] e) {
            on2 = Identity(go) e = Gather<axis = 2>(x, i) }>(steps, on)
        y = Transpose<perm = [1, 2, 0]>(s)""")
    assert_streams(open_stream(model, 1), model, {"x": normal(1, 24, 3)})


def test_a_loop_that_counts_as_tensorflow_does():
    model = build("""
        n = Shape<start = 2>(x) wide = Squeeze(n) steps = Cast<to = 6>(wide)
        zero = Cast<to = 6>(#0) one = Cast<to = 6>(#1) on = Less(zero, steps)
        h = Constant<value = float[1, 1] {0.5}>() first = Expand(h, #[1, 24])
        count, last, s = Loop<body = step (int64 i, bool go, int32 t, float[1, 24] old)
                => (bool more, int32 up, float[1, 24] new, float[1, 24] out) {
            e = Gather<axis = 2>(x, t) sum = Add(e, old) new = Tanh(sum)
            out = Identity(new) up = Add(t, one) more = Less(up, steps)
        }>(#END, on, zero, first)
        y = Transpose<perm = [1, 2, 0]>(s)""")
    session = open_stream(model)
    for length in 1, 8, 21:
        assert_streams(session, model, {"x": normal(1, 24, length)})


def test_an_output_starts_with_its_delay_in_zeros():
    session = open_stream(build("y = Conv<pads = [1, 3]>(x, a)"))
    assert session.get_delays() == {"y": 3}
    (y,) = session.run(None, {"x": normal(1, 24, 8)})
    assert list(y.any(axis=(0, 1))) == [False] * 3 + [True] * 5


def test_the_tools_give_the_delay(tmp_path):
    onnx.save(build("y = Conv<pads = [1, 3]>(x, a)"), source := tmp_path / "m.onnx")
    tool("mx-compile", source, "--stream=x:-1=8", "-o", tmp_path / "m.so")
    assert "delay 3" in (tmp_path / "m.h").read_text()
    for model in [tmp_path / "m.so"], [source, "--stream=x:2=8"]:
        report = json.loads(tool("mx-run", *model, "--describe", "--json"))
        assert (report["outputs"][0]["time_axis"], report["outputs"][0]["delay"]) == (
            2,
            3,
        )
    np.save(chunk := tmp_path / "x.npy", normal(3, 24, 8))
    tool(
        "mx-run",
        source,
        "--stream=x:2=8",
        f"--input=x={chunk}",
        "--output-dir",
        tmp_path,
    )
    assert np.load(tmp_path / "output_0.npy").shape == (3, 24, 8)


def test_ports_of_different_rates():
    body = f"""c = Conv<pads = [2, 2], strides = [4]>(x, a) e = Add(c, slow)
        m = Mul(e, gain) {GRU.format("m", "", "y")}
        z = ConvTranspose<strides = [3]>(y, u)"""
    inputs = "float[1, 24, T] x, float[1, 24, U] slow, float[24, 1] gain"
    model = build(body, inputs, "y z h")
    session = open_stream(model, stream={"x": (2, 8), "slow": (2, 2)})
    axes = AXES | {"slow": 2, "z": 2}
    for length in 4, 23, 64:
        feed = {"x": normal(1, 24, length), "slow": normal(1, 24, -(-length // 4))}
        assert_streams(session, model, feed | {"gain": normal(24, 1)}, axes)

    with pytest.raises(mxlstm.CompileError, match="node_e"):
        open_stream(model, stream={"x": (2, 8), "slow": (2, 4)})


def test_a_flush_repeats_the_inputs_without_time():
    body = "c = Conv<pads = [2, 2]>(x, a) y = Mul(c, gain)"
    model = build(body, "float[1, 24, T] x, float[24, 1] gain")
    feed, session = {"x": normal(1, 24, 8), "gain": normal(24, 1)}, open_stream(model)
    first = session.run(None, feed)
    for stream in pickle.loads(pickle.dumps(session)), session:
        got = join(stream, [first, stream.flush()], AXES)
        assert_same(got, run_onnxruntime(model, *feed.values()))


def test_the_first_chunk_gives_an_open_batch():
    model = build(DENOISER)
    assert_streams(open_stream(model), model, {"x": normal(3, 24, 30)})


def test_saving_and_resetting():
    session, chunks = open_stream(build(DENOISER)), normal(3, 1, 24, 8)
    first = session.run(None, {"x": chunks[0]})
    copy, pickled = session.new_stream(), pickle.loads(pickle.dumps(session))
    copy.set_state(session.get_state())
    want = session.run(None, {"x": chunks[1]}) + session.flush()
    for other in copy, pickled:
        assert_same(other.run(None, {"x": chunks[1]}) + other.flush(), want, 0, 0)
    session.run(None, {"x": chunks[2]})
    session.reset_state()
    assert_same(session.run(None, {"x": chunks[0]}), first, 0, 0)

    with pytest.raises(mxlstm.InvalidArgument, match="no state"):
        open_stream(build(DENOISER), 16).set_state(session.get_state())


def test_a_sequence_that_is_too_short_fails_at_its_flush():
    session = open_stream(build("y = Conv(x, a)"), 2)
    session.run(None, {"x": normal(1, 24, 2)})
    with pytest.raises(mxlstm.ModelError, match="node_y"):
        session.flush()


@pytest.mark.parametrize(
    ("body", "node", "reason"),
    [
        (GRU.format("x", ', direction = "reverse"', "y"), "s", "backwards in time"),
        ("m = ReduceMean(x, #[2]) y = Sub(x, m)", "m", "reduces over time"),
        ("y = Softmax(x)", "y", "reduces over time"),
        ("y = CumSum<reverse = 1>(x, #2)", "y", "backwards in time"),
        ("y = Slice(x, #[-5], #[1000000000000], #[2])", "y", "picks frames"),
        ("y = Concat<axis = 2>(x, x)", "y", "one sequence after another"),
        ("t = Transpose<perm = [0, 2, 1]>(x) y = MatMul(t, x)", "y", "every other"),
    ],
)
def test_what_cannot_stream(body, node, reason):
    with pytest.raises(mxlstm.CompileError, match=f"node_{node}.*{reason}"):
        open_stream(build(body))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stream": {"x": (2, 7)}}, "the least that does is x:2=2"),
        ({"stream": {"x": (2, 0)}}, "a chunk has from 1"),
        ({"stream": {"x": (3, 8)}}, "rank 3"),
        ({"stream": {"z": (2, 8)}}, "inputs are x"),
        ({"mode": "adjoint"}, "--stream"),
        ({"batch_streams": True, "device": "pipeline"}, "--batch-streams"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(mxlstm.CompileError, match=message):
        open_stream(build(DENOISER), **options)


def test_wrong_calls():
    plain = mxlstm.InferenceSession(build(DENOISER).SerializeToString())
    with pytest.warns(UserWarning, match="stream=.*state="):
        plain.new_stream()
    with pytest.raises(mxlstm.InvalidArgument, match="stream="):
        plain.flush()
    with pytest.raises(mxlstm.InvalidArgument, match="batch_streams"):
        plain.run_streams([plain], None, {})
    with pytest.raises(TypeError, match="axis, chunk"):
        open_stream(build(DENOISER), stream={"x": 8})
    session = open_stream(build(DENOISER))
    for call, length in (lambda feed: session.run(None, feed), 7), (session.flush, 9):
        with pytest.raises(mxlstm.InvalidArgument, match="'x'"):
            call({"x": normal(1, 24, length)})


def test_streams_join_and_leave():
    model, random = build(DENOISER), np.random.default_rng(0)
    session = open_stream(model, batch_streams=True)
    streams = [session.new_stream() for _ in range(130)]
    taken, given = [[] for _ in streams], [[] for _ in streams]
    for call, count in enumerate([1, 5, 130, 0, 17, 64, 100]):
        members, x = random.permutation(130)[:count], normal(count, 1, 24, 8, seed=call)
        x[members == 3] = np.nan
        (y,) = session.run_streams([streams[m] for m in members], None, {"x": x})
        for row, member in enumerate(members):
            taken[member].append(x[row])
            given[member].append([y[row]])
    for member in *range(3), *range(4, 130, 9):
        got = join(session, [*given[member], streams[member].flush()], AXES)
        assert_same(got, run_onnxruntime(model, np.concatenate(taken[member], 2)))


def test_a_failing_stream_moves_no_state():
    model = build(
        "e = Gather(table, i) y = Add(e, s) n = Identity(y)",
        "int64[1] i, float[1, 24] s",
        "y n",
    )
    session = open_stream(model, stream=None, state={"n": "s"}, batch_streams=True)
    streams = [session.new_stream() for _ in range(3)]
    session.run_streams(streams, None, {"i": np.array([[0], [1], [2]])})
    with pytest.raises(mxlstm.ModelError, match="stream 1"):
        session.run_streams(streams, None, {"i": np.array([[0], [7], [2]])})
    with pytest.raises(mxlstm.InvalidArgument, match="twice"):
        session.run_streams(streams[:1] * 2, None, {"i": np.array([[0], [1]])})
    (y,) = session.run_streams(streams, None, {"i": np.array([[3], [3], [3]])})
    assert_same([y[:, 0]], [WEIGHTS["table"][:3] + WEIGHTS["table"][3]])


@pytest.mark.parametrize(
    "options", [{}, {"batch_streams": True}, {"device": "pipeline"}]
)
def test_the_asynchronous_runtime(options):
    model = build(DENOISER)
    session = open_stream(model, **options)
    signals = [normal(1, 24, 41 + index) for index in range(6)]
    with mxlstm.AsyncRuntime(session) as runtime:
        streams = [runtime.open() for _ in signals]
        for start in range(0, 48, 8):
            for stream, x in zip(streams, signals, strict=True):
                stream.send({"x": x[:, :, start : start + 8]})
        for stream, x in zip(streams, signals, strict=True):
            stream.finish()
            assert_same(join(session, list(stream), AXES), run_onnxruntime(model, x))
