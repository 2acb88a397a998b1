"""Loops that threads take whole give the same bits as one thread does."""

import mxlstm
import numpy as np
import pytest
from layers import make_layer, run_onnxruntime
from session_models import assert_close, normal, parse
from support import run_tool

REPEATS = 30


def compile_to_host(model, folder):
    (folder / "model.onnx").write_bytes(model)
    flags = ["--emit=host", "--target=avx512"]
    return run_tool("mx-compile", folder / "model.onnx", *flags).stdout


def compare(model, folder, runs):
    assert "mxrt_parallel_region" in compile_to_host(model, folder)
    one, *others = (mxlstm.InferenceSession(model, threads=n) for n in (1, 2, 5))
    for feeds in runs:
        expected = one.run(None, feeds)
        assert_close(expected, run_onnxruntime(model, feeds))
        for session in others * REPEATS:
            for got, wanted in zip(session.run(None, feeds), expected, strict=True):
                np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    ("kind", "batch", "hidden", "directions"),
    [
        ("LSTM", 1, 40, 2),
        ("GRU", 2, 19, 2),
        ("LSTM", 23, 19, 1),
        ("LSTM", 25, 40, 2),
        ("GRU", "N", 40, 1),
        ("LSTM", "N", 40, 2),
    ],
)
def test_layer(kind, batch, hidden, directions, tmp_path):
    random = np.random.default_rng(0)
    model = make_layer(random, kind, ("T", batch, 24), hidden, directions, True)
    states = ["h0", "c0"] if kind == "LSTM" else ["h0"]
    runs = [
        {"x": normal(steps, rows, 24)}
        | {name: normal(directions, rows, hidden, seed=1) for name in states}
        for steps in (1, 101)
        for rows in ([1, 3, 7, 13, 31] if batch == "N" else [batch])
    ]
    compare(model, tmp_path, runs)


def test_sequences_of_different_lengths(tmp_path):
    graph = """g (float[60, 20, 8] x, int32[20] n) => (float[?, ?, ?, ?] y) {
        y = LSTM<hidden_size = 16, direction = "bidirectional">(x, w, r, "", n)
    }"""
    model = parse(graph, w=normal(2, 64, 8) / 4, r=normal(2, 64, 16) / 4)
    feeds = {"x": normal(60, 20, 8), "n": np.arange(3, 61, 3, dtype=np.int32)}
    compare(model.SerializeToString(), tmp_path, [feeds])


@pytest.mark.parametrize("culprits", [["a"], ["b"], ["a", "b"]])
def test_a_failure_on_either_thread_fails_the_call(culprits, tmp_path):
    def loop(name):
        return f"""{name}_end = Loop(steps, "", first) <body = step (
                int64 t, bool go, float[1, 32] h) => (bool on, float[1, 32] next) {{
            on = Identity(go)
            row = Gather({name}, t)
            sum = Gemm(h, r, row)
            next = Tanh(sum)
        }}>"""

    graph = f"""g (float[A, 1, 32] a, float[B, 1, 32] b) => (float[1, 32] y) {{
        {loop("a")} {loop("b")} y = Add(a_end, b_end)
    }}"""
    stored = {"steps": np.array(500), "first": normal(1, 32), "r": normal(32, 32) / 9}
    model = parse(graph, **stored).SerializeToString()
    good = {"a": normal(500, 1, 32), "b": normal(500, 1, 32, seed=1)}
    compare(model, tmp_path, [good])

    session = mxlstm.InferenceSession(model, threads=2)
    for _ in range(REPEATS):
        with pytest.raises(mxlstm.ModelError, match="Gather .* out of range"):
            session.run(None, good | {name: good[name][:400] for name in culprits})
    assert_close(session.run(None, good), run_onnxruntime(model, good))
