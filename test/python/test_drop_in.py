"""The rest of ONNX Runtime's interface, with the same code run on both."""

import queue
import re
import sys
from fnmatch import fnmatchcase

import mxlstm
import numpy as np
import onnxruntime
import pytest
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


@pytest.mark.parametrize(
    "use", [bind, pass_values, run_async, fix_a_dimension, feed_a_scalar_as_a_vector]
)
def test_the_same_code_gives_the_same_results(use):
    assert_close(use(mxlstm), use(onnxruntime))


def test_terminate_refuses_a_call():
    with pytest.raises(mxlstm.ModelError, match="terminate"):
        mxlstm.InferenceSession(MODEL).run(
            None, feed(), mxlstm.RunOptions(terminate=True)
        )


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
