"""InferenceSession, with ONNX Runtime as the oracle."""

import gc
import pickle
import platform
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import mxlstm
import numpy as np
import onnx
import onnxruntime
import pytest
from mxlstm import CompileError, InferenceSession, InvalidArgument, backend
from session_models import assert_close, feed, normal, parse, recurrent

MODEL = recurrent().SerializeToString()
ORACLE = onnxruntime.InferenceSession(MODEL)


@pytest.fixture(scope="module")
def session():
    return InferenceSession(MODEL)


@pytest.fixture(scope="module")
def stateful():
    return InferenceSession(MODEL, state={"next": "h"})


def describe(ports):
    return [(port.name, port.type, port.shape) for port in ports]


def test_describes_itself_as_onnx_runtime_does(session):
    assert describe(session.get_inputs()) == describe(ORACLE.get_inputs())
    assert describe(session.get_outputs()) == describe(ORACLE.get_outputs())
    metadata = session.get_modelmeta()
    assert (metadata.producer_name, metadata.graph_name) == ("tests", "rnn")
    assert metadata.custom_metadata_map == {"task": "test"}


@pytest.mark.parametrize("names", [None, [], ["next"], ("next", "y", "next")])
def test_outputs_by_name(session, names):
    assert_close(session.run(names, feed()), ORACLE.run(names, feed()))


def test_outputs_outlive_later_calls_and_the_session():
    session = InferenceSession(MODEL)
    first = session.run(None, feed())
    session.run(None, feed(seed=2))
    del session
    gc.collect()
    assert_close(first, ORACLE.run(None, feed()))
    assert first[0].flags.writeable


def test_onnx_runtimes_arguments():
    options = mxlstm.SessionOptions()
    options.intra_op_num_threads = 2
    options.graph_optimization_level = mxlstm.GraphOptimizationLevel.ORT_ENABLE_ALL
    providers = [("CUDAExecutionProvider", {}), *mxlstm.get_available_providers()]
    with pytest.warns(UserWarning, match="no provider CUDA"):
        session = InferenceSession(MODEL, options, providers)
    outputs = session.run(output_names=None, input_feed=feed(), run_options=None)
    assert_close(outputs, ORACLE.run(None, feed()))


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=2)[..., ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(">f4"),
        lambda x: pickle.loads(pickle.dumps(x)),
        unaligned,
        np.ndarray.tolist,
        memoryview,
    ],
)
def test_any_layout(session, layout):
    inputs = MappingProxyType({**feed(), "x": layout(feed()["x"])})
    assert_close(session.run(None, inputs), ORACLE.run(None, feed()))


def test_only_other_layouts_are_copied(session):
    def peak_bytes(x):
        tracemalloc.start()
        session.run(["next"], {"x": x, "h": h})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    x, h = feed(steps=10000).values()
    assert peak_bytes(x) < x.nbytes / 10 < peak_bytes(x[::-1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"x": np.zeros((4, 2, 3))},
            "'x' has type float64, but the model takes float32",
        ),
        ({"x": normal(4, 2, 4)}, "'x'"),
        ({"h": normal(2, 5)}, "'h'"),
        ({"x": [[1], [2, 3]]}, "'x'"),
        ({"x": "text"}, "'x'"),
        ({"x": None}, "'x'"),
        ({"z": normal(1)}, "no input 'z'"),
    ],
)
def test_a_wrong_input_is_named(session, change, message):
    with pytest.raises(InvalidArgument, match=message):
        session.run(None, feed() | change)
    assert_close(session.run(None, feed()), ORACLE.run(None, feed()))


def test_other_mistakes(session, tmp_path):
    with pytest.raises(InvalidArgument, match="'h'"):
        session.run(None, {"x": feed()["x"]})
    with pytest.raises(InvalidArgument, match="input_feed"):
        session.run(None, None)
    with pytest.raises(InvalidArgument, match="no output 'z'"):
        session.run(["z"], feed())
    with pytest.raises(TypeError, match="unknown option 'shape'"):
        InferenceSession(MODEL, shape={})
    with pytest.raises(FileNotFoundError):
        InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(CompileError, match="model.onnx"):
        InferenceSession(b"not a model")
    with pytest.raises(CompileError, match="Nonsense"):
        model = parse("g (float[N] x) => (float[N] y) { y = Nonsense(x) }")
        InferenceSession(model.SerializeToString())


def test_shapes_and_constants():
    h = feed()["h"]
    session = InferenceSession(MODEL, shapes={"x": (4, 2, 3)}, constants={"h": h})
    assert describe(session.get_inputs()) == [("x", "tensor(float)", [4, 2, 3])]
    assert_close(session.run(None, {"x": feed()["x"]}), ORACLE.run(None, feed()))


def test_a_constant_of_any_size_gives_its_shape():
    model = parse(
        """g (float[A, B] "it's x", float[1] z) => (float[A, B] y) {
            y = Add("it's x", z)
        }"""
    )
    x = normal(200, 100)
    session = InferenceSession(model.SerializeToString(), constants={"it's x": x})
    assert_close(session.run(None, {"z": [1]}), [x + 1])


def test_specialises_on_shapes():
    # The rank of the result depends on a size.
    model = parse(
        """g (float[A, B] x) => (float[] y) {
        ones = Shape<end = 1>(x) shape = ConstantOfShape<value = int64[1] {1}>(ones)
        y = Expand(x, shape) }"""
    )
    session = InferenceSession(model.SerializeToString())
    assert describe(session.get_inputs()) == [("x", "tensor(float)", ["A", "B"])]
    for shape in [(3, 2), (4, 2), (3, 2)]:
        x = normal(*shape)
        assert_close(session.run(None, {"x": x}), [np.array(x, ndmin=len(x))])
    with pytest.raises(InvalidArgument, match="'x' has shape"):
        session.run(None, {"x": normal(3)})


def test_specialises_on_values():
    model = parse(
        "g (float[2, 3] x, int64[1] a) => (float[] y) { y = ReduceSum(x, a) }"
    )
    session, x = InferenceSession(model.SerializeToString()), normal(2, 3)
    for axis in [0, 1, 0]:
        outputs = session.run(None, {"x": x, "a": np.array([axis])})
        assert_close(outputs, [x.sum(axis, keepdims=True)])


def test_calls_from_many_threads(session):
    feeds = [feed(steps=200 + seed, seed=seed) for seed in range(100)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda inputs: session.run(None, inputs), feeds))
    for inputs, outputs in zip(feeds, results, strict=True):
        assert_close(outputs, ORACLE.run(None, inputs))


def test_releases_the_gil(session):
    # With so long an interval, another thread runs only if this one lets go.
    inputs, go, ran = feed(steps=5000), threading.Event(), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        threading.Thread(target=lambda: ran.append(go.wait())).start()
        go.set()
        assert any(session.run(None, inputs) and ran for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)


def test_streams(stateful):
    x = feed(steps=6)["x"]
    y, last = ORACLE.run(None, {"x": x, "h": np.zeros((1, 2, 5), np.float32)})
    first, second = stateful.new_stream(), stateful.new_stream()
    assert first.get_state() == {}
    assert_close(first.run(None, {"x": x[:2]}), [y[:2]])
    assert_close(second.run(None, {"x": x[:4]}), [y[:4]])

    copy = pickle.loads(pickle.dumps(first))
    second.set_state(first.get_state())
    for stream in first, second, copy:
        assert_close(stream.run(None, {"x": x[2:]}), [y[2:]])
        assert_close([stream.get_state()["h"]], [last])
    first.reset_state()
    assert_close(first.run(None, {"x": x}), [y])


def test_threads_take_turns_on_one_stream():
    model = parse(
        """g (float[1] x, float[1] n) => (float[1] y, float[1] m) {
            m = Add(x, n)
            y = Identity(n)
        }"""
    )
    session = InferenceSession(model.SerializeToString(), state={"m": "n"})
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: session.run(None, {"x": [1]})[0][0], range(2000))
    assert sorted(counts) == list(range(2000))


def test_ir_of_each_stage(session):
    assert "lstm.rnn_sequence" in session.get_ir()
    lowered = session.get_ir("lowered")
    assert "scf.for" in lowered and "lstm.rnn_sequence" not in lowered


def test_compiled_libraries(tmp_path):
    path, sessions = tmp_path / "model.so", []
    for seed in 0, 1:
        model = recurrent(seed).SerializeToString()
        mxlstm.compile(model, path, backend="loops")
        # The first library is still loaded when the second replaces its file.
        sessions.append(InferenceSession(path))
        expected = onnxruntime.InferenceSession(model).run(None, feed())
        for session in sessions[-1], pickle.loads(pickle.dumps(sessions[-1])):
            assert_close(session.run(None, feed()), expected)
    with pytest.raises(InvalidArgument, match="truncated"):
        InferenceSession(path.read_bytes()[:5000])
    with pytest.raises(InvalidArgument, match="cannot change a compiled library"):
        InferenceSession(path, precision="int8")


def test_a_library_for_another_architecture():
    target = "neon" if platform.machine() == "x86_64" else "sse2"
    with pytest.raises(mxlstm.ModelError, match="not compiled for"):
        InferenceSession(MODEL, target=target, backend="loops")


def test_a_pickle_needs_no_files(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(recurrent(), path, save_as_external_data=True, size_threshold=0)
    session = InferenceSession(path, backend="loops")
    for file in tmp_path.iterdir():
        file.unlink()
    copy = pickle.loads(pickle.dumps(session))
    assert_close(copy.run(None, feed()), ORACLE.run(None, feed()))


def test_backend():
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA")
    outputs = backend.prepare(recurrent()).run(list(feed().values()))
    assert_close(outputs, ORACLE.run(None, feed()))
    x = normal(2, 3)
    assert_close(
        backend.run_node(onnx.helper.make_node("Neg", ["x"], ["y"]), [x]), [-x]
    )


@pytest.mark.parametrize("first", [True, False])
def test_any_import_order(first):
    imports = ["torch", "onnx", "onnxruntime"]
    imports.insert(0 if first else 3, "mxlstm")
    script = f"""if True:
        import sys, {", ".join(imports)}
        model = sys.stdin.buffer.read()
        feed = {{"x": torch.ones(4, 2, 3).numpy(), "h": torch.ones(1, 2, 5).numpy()}}
        ours = mxlstm.InferenceSession(model).run(None, feed)
        theirs = onnxruntime.InferenceSession(model).run(None, feed)
        torch.testing.assert_close(ours, theirs)
    """
    subprocess.run([sys.executable, "-c", script], input=MODEL, check=True)
