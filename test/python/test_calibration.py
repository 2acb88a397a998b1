"""`--precision auto`, and `--compare` on a stream.

Which precision is fastest depends on the machine, so no test expects one.
"""

import json
import pickle

import mxlstm
import numpy as np
import onnxruntime
import pytest
from session_models import normal, parse
from support import run_tool

HIDDEN = 384
#: The state sums what each call adds, and with it the error.
MODEL = parse(
    f"""g (float[1, {HIDDEN}] x, float[1, {HIDDEN}] h)
        => (float[1, {HIDDEN}] y, float[1, {HIDDEN}] next) {{
        ["a sum"] step = MatMul(x, w)
        next = Add(h, step)
        bent = Tanh(x)
        ["head \\"=\\""] bounded = MatMul(bent, v)
        y = Add(bounded, next)
    }}""",
    w=normal(HIDDEN, HIDDEN) / 20,
    v=normal(HIDDEN, HIDDEN, seed=1) / 20,
).SerializeToString()
FEEDS = [{"x": normal(1, HIDDEN) + normal(1, HIDDEN, seed=k) / 9} for k in range(1, 41)]
STATE = {"state": {"next": "h"}}


def run_exactly():
    session, h, rows = onnxruntime.InferenceSession(MODEL), 0 * FEEDS[0]["x"], []
    for feed in FEEDS:
        y, h = session.run(None, feed | {"h": h})
        rows.append(y)
    return np.array(rows)


def measure(session):
    rows = np.array([session.run(None, feed)[0] for feed in FEEDS])
    return abs(rows - run_exactly()).max()


@pytest.fixture
def files(tmp_path):
    """The model with its flags, and a folder of samples."""
    (tmp_path / "m.onnx").write_bytes(MODEL)
    for number, feed in enumerate(FEEDS):
        (folder := tmp_path / f"samples/test_data_set_{number}").mkdir(parents=True)
        np.save(folder / "input_0.npy", feed["x"])
        # As it was recorded from another run, which the stream must not follow.
        np.save(folder / "input_1.npy", np.full_like(feed["x"], number))
    return [tmp_path / "m.onnx", "--state=next=h"], tmp_path / "samples"


def test_error_that_builds_up_counts():
    """One call in int8 would be within the error, and the stream far outside."""
    assert measure(mxlstm.InferenceSession(MODEL, precision="int8", **STATE)) > 0.4
    session = mxlstm.InferenceSession(
        MODEL, precision="auto", calibration=FEEDS, max_error=0.1, **STATE
    )
    copy = pickle.loads(pickle.dumps(session))
    assert measure(session) == measure(copy) <= 0.1


def test_the_saved_flags_give_the_same_library(files, tmp_path):
    model, samples = files
    flags = ["--precision=auto", "--calibration", samples, "--max-error=0.1"]
    done = run_tool("mx-compile", *model, *flags, "-o", tmp_path / "m.so")
    # One kernel computes both products, so they have one row.
    assert 'head "=" and 1 more' in done.stdout
    assert "timing int8" in done.stderr
    chosen = (tmp_path / "m.so").read_bytes()
    run_tool("mx-compile", *model, f"@{tmp_path}/m.precision", "-o", tmp_path / "m.so")
    assert (tmp_path / "m.so").read_bytes() == chosen


def test_says_if_only_float32_will_do(files, tmp_path):
    model, samples = files
    flags = ["--precision=auto", "--calibration", samples, "--max-error=1e-7%"]
    done = run_tool("mx-compile", *model, *flags, "-o", tmp_path / "m.so")
    assert "Only float32" in done.stdout
    assert measure(mxlstm.InferenceSession(tmp_path / "m.so")) < 1e-4


def test_products_that_only_a_narrow_kernel_shares(tmp_path):
    """Winograd's transform parts them in float32. Apart, one would seem free."""
    model = parse(
        """g (float[1, 64, 400] x, float[1, 64, 400] z) => (float[1, 64, 400] y) {
            a = Conv <pads = [3, 3]> (x, w)
            b = Conv <pads = [3, 3]> (z, v)
            y = Add(a, b) }""",
        w=normal(64, 64, 7) / 20,
        v=normal(64, 64, 7, seed=1) / 20,
    )
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    (folder := tmp_path / "samples/test_data_set_0").mkdir(parents=True)
    for k in range(2):
        np.save(folder / f"input_{k}.npy", normal(1, 64, 400, seed=k))
    flags = ["--precision=auto", "--calibration", folder.parent, "--max-error=1%"]
    done = run_tool("mx-compile", tmp_path / "m.onnx", *flags, "-o", tmp_path / "m.so")
    assert "a and 1 more" in done.stdout


def test_other_samples_are_another_choice():
    def choose(feeds):
        options = {"precision": "auto", "calibration": feeds, "max_error": 1e-3}
        return mxlstm.InferenceSession(MODEL, **options, **STATE)

    choose([{"x": 0 * FEEDS[0]["x"]}])
    assert measure(choose(FEEDS)) <= 1e-3


def test_a_sequence_in_chunks():
    model = parse(
        """g (float[1, 96, T] x) => (float[1, 256, T] y) {
            y = Conv <pads = [2, 2]> (x, w) }""",
        w=normal(256, 96, 5) / 20,
    ).SerializeToString()
    # Only the last, short chunk is loud enough to rule out int8.
    x = normal(1, 96, 9) * np.float32([0.001] * 8 + [1])
    chunks = [{"x": x[..., start : start + 2]} for start in range(0, 9, 2)]
    session = mxlstm.InferenceSession(
        model,
        stream={"x": (2, 2)},
        precision="auto",
        calibration=chunks,
        max_error=2e-3,
    )
    parts = [*(session.run(None, c) for c in chunks[:-1]), session.flush(chunks[-1])]
    y = np.concatenate([part[0] for part in parts], 2)[..., session.get_delays()["y"] :]
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    np.testing.assert_allclose(y, expected, atol=2e-3)


def test_compare_follows_a_stream_and_blames_each_node(files):
    model, samples = files
    flags = ["--precision=int8", "--compare", "--data", samples, "--seconds=0"]
    report = json.loads(run_tool("mx-run", *model, *flags, "--json").stdout)[
        "comparison"
    ]

    def measure_with(*kept):
        session = mxlstm.InferenceSession(
            MODEL, precision="int8", keep_f32=kept, **STATE
        )
        return pytest.approx(measure(session), abs=1e-4)

    assert report["outputs"][0]["max_error"] == measure_with()
    errors = {node["name"]: node["max_error"] for node in report["nodes"]}
    assert errors == {"a sum": measure_with("head*"), 'head "="': measure_with("a sum")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": None}, "needs --calibration DIR and --max-error"),
        ({"max_error": "nan"}, "expected a number"),
        ({"max_error": -1}, "expected a number"),
        ({"precision": "int8"}, "need --precision auto"),
        ({"calibration": []}, "no samples"),
        ({"calibration": FEEDS[0]}, "a list of feeds"),
        ({"calibration": [{"z": 1}]}, r"calibration\[0\] has 'z'"),
        ({"calibration": [FEEDS[0], {"x": [[1]]}]}, "test_data_set_1.*input 'x'"),
        ({"target": "wasm32"}, "one target that this machine runs"),
        ({"target": "sse2,avx2"}, "one target that this machine runs"),
    ],
)
def test_refusal(options, message):
    options = {"precision": "auto", "calibration": FEEDS, "max_error": 1} | options
    with pytest.raises(mxlstm.Error, match=message):
        mxlstm.InferenceSession(MODEL, **options, **STATE)
