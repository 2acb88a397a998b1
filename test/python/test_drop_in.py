"""The rest of ONNX Runtime's interface, with the same code run on both."""

import queue
import re
import sys
import tempfile
import threading
from fnmatch import fnmatchcase
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.external_data_helper import set_external_data
from session_models import assert_close, feed, parse, recurrent
from support import ROOT, run_command

MODEL = recurrent().SerializeToString()


def bind(ort):
    session, inputs = ort.InferenceSession(MODEL), feed()
    x = ort.OrtValue.ortvalue_from_numpy(inputs["x"])
    y, h = np.zeros((4, 1, 2, 5), np.float32), inputs["h"]
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_input("h", "cpu", 0, np.float32, h.shape, h.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    binding.bind_output("next")
    session.run_with_iobinding(binding)
    first = y.copy()
    x.update_inplace(feed(seed=2)["x"])
    h *= 2
    session.run_with_iobinding(binding)
    return [first, y, *binding.copy_outputs_to_cpu()]


def pass_values(ort):
    values = {n: ort.OrtValue.ortvalue_from_numpy(a) for n, a in feed().items()}
    session = ort.InferenceSession(MODEL, disabled_optimizers=["ConstantFolding"])
    (y,) = session.run_with_ort_values(["y"], values)
    assert (y.data_type(), y.element_type(), y.shape()) == (
        "tensor(float)",
        1,
        [4, 1, 2, 5],
    )
    return [y.numpy(), *session.run(None, values)]


def run_async(ort):
    options, results = ort.SessionOptions(), queue.Queue()
    options.intra_op_num_threads = 2
    session, inputs = ort.InferenceSession(MODEL, options), feed()

    def callback(outputs, tag, error):
        results.put((list(map(np.array, outputs)), tag, error))

    session.run_async(None, inputs, callback, "tag")
    outputs, *rest = results.get(timeout=60)
    assert rest == ["tag", ""]
    return outputs


def fix_a_dimension(ort):
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("T", 4)
    session = ort.InferenceSession(MODEL, options)
    assert session.get_inputs()[0].shape == [4, 2, 3]
    return session.run(None, feed())


def feed_a_scalar_as_a_vector(ort):
    model = parse("g (float[2] x, float k) => (float[2] y) { y = Mul(x, k) }")
    session = ort.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": np.float32([1, 2]), "k": np.float32([3])})


def bind_a_state_to_itself(ort):
    session, inputs = ort.InferenceSession(MODEL), feed()
    h = ort.OrtValue.ortvalue_from_numpy(inputs["h"])
    binding = session.io_binding()
    binding.bind_cpu_input("x", inputs["x"])
    binding.bind_ortvalue_input("h", h)
    binding.bind_ortvalue_output("next", h)
    for _ in range(2):
        session.run_with_iobinding(binding)
    return [h.numpy()]


def fix_a_denoted_dimension(ort):
    model, options = recurrent(), ort.SessionOptions()
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_TIME"
    options.add_free_dimension_override_by_denotation("DATA_TIME", 4)
    session = ort.InferenceSession(model.SerializeToString(), options)
    assert session.get_inputs()[0].shape == [4, 2, 3]
    return session.run(None, feed())


def split():
    """Returns a model with external data, that data, and its weights by name."""
    model, data, weights = recurrent(), b"", {}
    for tensor in model.graph.initializer:
        weights[tensor.name] = onnx.numpy_helper.to_array(tensor).copy()
        set_external_data(tensor, "data.bin", len(data), len(tensor.raw_data))
        data += tensor.raw_data
        tensor.ClearField("raw_data")
    return model.SerializeToString(), data, weights


def name_a_data_folder(ort):
    (model, data, _), options = split(), ort.SessionOptions()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.bin").write_bytes(data)
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, folder)
        return ort.InferenceSession(model, options).run(None, feed())


def give_data_in_memory(ort):
    (model, data, _), options = split(), ort.SessionOptions()
    options.add_external_initializers_from_files_in_memory(
        ["data.bin"], [data], [len(data)]
    )
    return ort.InferenceSession(model, options).run(None, feed())


def give_external_weights(ort):
    (model, _, weights), options = split(), ort.SessionOptions()
    values = [ort.OrtValue.ortvalue_from_numpy(w / 2) for w in weights.values()]
    options.add_external_initializers(list(weights), values)
    return ort.InferenceSession(model, options).run(None, feed())


def replace_a_weight(ort):
    model = parse(
        "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }"
    )
    options, value = ort.SessionOptions(), np.float32([5, 7])
    options.add_initializer("w", held := ort.OrtValue.ortvalue_from_numpy(value))
    session = ort.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"x": held.numpy() + 1})


def tune_an_allocator(ort):
    kind, default = ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, ort.OrtMemType.DEFAULT
    memory = ort.OrtMemoryInfo("Cpu", kind, 0, default)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg(0, -1, -1, -1))
    return ort.InferenceSession(MODEL).run(None, feed())


USES = [
    bind,
    bind_a_state_to_itself,
    feed_a_scalar_as_a_vector,
    fix_a_denoted_dimension,
    fix_a_dimension,
    give_data_in_memory,
    give_external_weights,
    name_a_data_folder,
    pass_values,
    replace_a_weight,
    run_async,
    tune_an_allocator,
]


@pytest.mark.parametrize("use", USES)
def test_the_same_code_gives_the_same_results(use):
    assert_close(use(mxlstm), use(onnxruntime))


def test_terminate_refuses_a_call():
    with pytest.raises(mxlstm.ModelError, match="terminate"):
        mxlstm.InferenceSession(MODEL).run(
            None, feed(), mxlstm.RunOptions(terminate=True)
        )


def test_a_bound_output_is_written_where_it_is(monkeypatch):
    monkeypatch.delattr(mxlstm.OrtValue, "update_inplace")
    session, y = mxlstm.InferenceSession(MODEL), np.zeros((4, 1, 2, 5), np.float32)
    binding = session.io_binding()
    for name, value in feed().items():
        binding.bind_cpu_input(name, value)
    binding.bind_ortvalue_output("y", mxlstm.OrtValue.ortvalue_from_numpy(y))
    session.run_with_iobinding(binding)
    assert_close([y], session.run(["y"], feed()))


@pytest.mark.parametrize("size", [1, 64])
@pytest.mark.parametrize("condition", ["go", ""])
def test_terminate_ends_a_call_and_keeps_the_state(size, condition):
    model = parse(f"""g (int64 n, float[{size}] h) => (float[{size}] next) {{
        go = Constant <value = bool {{1}}> ()
        next = Loop(n, {condition or '""'}, h)
        <body = b (int64 i, bool c, float[{size}] a) => (bool d, float[{size}] z) {{
            z = Cos(a)
            top = ReduceMax <keepdims = 0> (z)
            two = Constant <value = float {{2}}> ()
            d = Less(top, two)
        }}> }}""")
    session = mxlstm.InferenceSession(model.SerializeToString(), state={"next": "h"})
    options = mxlstm.RunOptions()
    session.run(None, {"n": 1}, options)
    threading.Timer(0.1, setattr, [options, "terminate", True]).start()
    with pytest.raises(mxlstm.ModelError, match="stopped|terminate"):
        session.run(None, {"n": 2**62}, options)
    options.terminate = False
    session.run(None, {"n": 1}, options)
    assert_close(session.get_state().values(), [np.full(size, np.cos(1), np.float32)])


def test_the_seed_of_later_sessions(monkeypatch):
    monkeypatch.setattr(mxlstm._settings, "seed", None)
    model = parse("g () => (float[8] y) { y = RandomNormal <shape = [8]> () }")

    def draw(seed):
        mxlstm.set_seed(seed)
        return mxlstm.InferenceSession(model.SerializeToString()).run(None, {})[0]

    assert list(draw(1)) == list(draw(1)) != list(draw(2))


def test_a_name_does_not_decide_what_an_error_means():
    model = parse("g (float[N] x) => (float[N] y) { y = Nonesuch(x) }")
    model.graph.node[0].name = "; try --shape x"
    with pytest.raises(mxlstm.CompileError, match="unsupported operators") as caught:
        mxlstm.InferenceSession(model.SerializeToString())
    assert caught.value.__context__ is None


def test_another_package_gets_mx(tmp_path):
    (tmp_path / "m.onnx").write_bytes(MODEL)
    script = """if True:
        import mxlstm
        mxlstm.replace_onnxruntime()
        from onnxruntime import InferenceSession
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
        try:
            InferenceSession("m.onnx").run(None, {})
        except InvalidArgument as error:
            print(InferenceSession.__module__, error)
    """
    printed = run_command(sys.executable, "-c", script, cwd=tmp_path).stdout
    assert printed.startswith("mxlstm.") and "input 'x'" in printed
    with pytest.raises(mxlstm.Error, match="imported already"):
        mxlstm.replace_onnxruntime()


def test_the_docs_list_every_name_that_is_missing():
    text = (ROOT / "docs/python.md").read_text()
    listed = re.findall(
        r"`(.*?)`", text.split("These names are missing")[1].split("###")[0]
    )
    classes = [
        "InferenceSession",
        "SessionOptions",
        "RunOptions",
        "OrtValue",
        "IOBinding",
    ]
    pairs = [(getattr(onnxruntime, name), getattr(mxlstm, name)) for name in classes]
    missing = {
        name
        for theirs, ours in [(onnxruntime, mxlstm), *pairs]
        for name in set(dir(theirs)) - set(dir(ours))
        if name[0] != "_" and not isinstance(getattr(theirs, name), type(sys))
    }
    assert not {n for n in missing if not any(fnmatchcase(n, p) for p in listed)}
    assert not {p for p in listed if not any(fnmatchcase(n, p) for n in missing)}
