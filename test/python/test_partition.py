"""A partitioned model computes what the whole one does."""

import json
import random
import re

import mxlstm
import numpy as np
import onnx
import pytest
from device_models import get_offloaded, run_reference, run_stack, stack, write_device
from session_models import assert_close, normal, parse
from support import ROOT, run_tool

ARITIES = {"Add": 2, "Mul": 2, "MatMul": 2, "Tanh": 1, "Softmax": 1, "Transpose": 1}


@pytest.mark.parametrize("seed", range(12))
def test_random_graph_and_device(seed, tmp_path):
    rng = random.Random(seed)
    values, lines = ["a", "b"], []
    for i in range(rng.randint(4, 14)):
        kind = rng.choice(list(ARITIES))
        operands = [rng.choice(values[-4:]), rng.choice([*values, "w"])]
        lines.append(f"v{i} = {kind}({', '.join(operands[: ARITIES[kind]])})")
        values.append(f"v{i}")
    # Any value may be a result, even twice, and so may an input or a weight.
    results = [values[-1], *rng.choices([*values, "w"], k=3)]
    lines += [f"o{i} = Identity({value})" for i, value in enumerate(results)]
    shape = "[n, n]" if seed % 3 == 0 else "[4, 4]"
    outputs = ", ".join(f"float{shape} o{i}" for i in range(4))
    model = parse(
        f"g (float{shape} a, float{shape} b) => ({outputs}) {{ {' '.join(lines)} }}",
        w=normal(4, 4) / 2,
    )
    supported = rng.sample(list(ARITIES), rng.randint(2, len(ARITIES)))
    device = write_device(tmp_path, ops=supported, chips=rng.randint(1, 4))
    session = mxlstm.InferenceSession(
        model.SerializeToString(), device=device, backend="loops"
    )
    assert {kind for kinds in get_offloaded(session) for kind in kinds} <= {*supported}

    feed = {"a": normal(4, 4, seed=1) / 2, "b": normal(4, 4, seed=2) / 2}
    expected = run_reference(model, feed)
    assert_close(session.run(None, feed), expected)
    with mxlstm.AsyncRuntime(session) as runtime:
        stream = runtime.open()
        stream.send(feed)
        assert_close(stream.receive(), expected)


@pytest.mark.parametrize(
    ("ops", "chips", "batch", "resident"),
    [
        (["*"], 3, 1, [64, 64, 64]),
        (["*"], 3, "n", [64, 64, 64]),
        (["LSTM"], 2, 1, [128, 64]),
        (["Tanh"], 2, 1, []),
    ],
)
def test_packed_state_stays_in_its_stage(ops, chips, batch, resident, tmp_path):
    model = stack(3, batch=batch)
    session = mxlstm.InferenceSession(
        model.SerializeToString(),
        state={"next": "state"},
        shapes={"x0": (1, 1, 8)},
        device=write_device(tmp_path, ops=ops, chips=chips),
        backend="halide" if ops == ["*"] and batch == 1 else "loops",
    )
    steps = session.get_partition()["steps"]
    assert [s["state_bytes"] for s in steps if "state_bytes" in s] == resident

    frames = normal(20, 1, 1, 8)
    expected, state = run_stack(model, frames)
    assert_close([session.run(None, {"x0": x})[0] for x in frames], expected)
    assert_close([session.get_state()["state"]], [state])

    with mxlstm.AsyncRuntime(session, depth=len(frames)) as runtime:
        streams = [runtime.open(), runtime.open()]
        for frame in frames:
            for stream in streams:
                stream.send({"x0": frame})
        for stream in streams:
            stream.finish()
            assert_close([outputs[0] for outputs in stream], expected)


def test_index_is_checked_before_a_device_gathers(tmp_path):
    graph = """g (uint8[n] i) => (float[n, 4] y, uint8[n] same) {
        j = Cast<to = 7>(i)  rows = Gather(table, j)  y = Tanh(rows)  same = Identity(i)
    }"""
    model = parse(graph, table=normal(5, 4))
    session = mxlstm.InferenceSession(
        model.SerializeToString(),
        device=write_device(tmp_path, ops=["Gather", "Tanh"]),
        backend="loops",
    )
    for indexes in ([4, 0], []):
        feed = {"i": np.array(indexes, np.uint8)}
        assert_close(session.run(None, feed), run_reference(model, feed))
    with pytest.raises(mxlstm.ModelError, match="Gather"):
        session.run(None, {"i": np.array([5], np.uint8)})


def test_benchmark_trace_and_graph(tmp_path):
    onnx.save(stack(2, hidden=128), tmp_path / "m.onnx")
    flags = "m.onnx --device mx3 --state next=state --benchmark --seconds 0.02 --json"
    flags += " --backend loops --trace trace.json --device-graph graph.dot"
    report = json.loads(run_tool("mx-run", *flags.split(), cwd=tmp_path).stdout)
    for style in ("sync", "async"):
        assert report[style]["fps"] > 0
        for latency in ("in_to_out_us", "frame_to_frame_us"):
            assert 0 < report[style][latency]["median"] <= report[style][latency]["p99"]
    estimate = report["partition"]["estimate"]
    assert "estimate" in estimate["note"]
    # A frame is 512 bytes each way, because the state stays on the chips.
    assert estimate["fps"] == pytest.approx(1.97e9 / 512, rel=0.01)

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {e["args"]["name"] for e in events if e["ph"] == "M"} == {"chip 0", "chip 1"}
    assert (tmp_path / "graph.dot").read_text().count('label="LSTM') == 2


def test_only_a_device_brings_the_dispatcher(tmp_path):
    onnx.save(stack(1), tmp_path / "m.onnx")
    for flags in ([], ["--device", "pipeline"]):
        command = ["mx-compile", "m.onnx", "--emit=llvm", "--backend=loops", *flags]
        code = run_tool(*command, cwd=tmp_path)
        assert ("@mxrt_dispatch" in code.stdout) == bool(flags)


def test_the_guides_device(tmp_path):
    blocks = re.findall(
        r"```(json|pdll)\n(.*?)```", (ROOT / "docs/device-guide.md").read_text(), re.S
    )
    keys = {"patterns": "dense.pdll"}
    for language, text in blocks:
        if language == "json":
            keys |= json.loads(text)
        else:
            (tmp_path / "dense.pdll").write_text(text)
    graph = """g (float[1, 512] x) => (float[1, 512] y) {
        p = MatMul(x, w)  s = Add(p, b)  r = Relu(s)  y = Relu(r)
    }"""
    model = parse(graph, w=normal(512, 512) / 32, b=normal(512))
    session = mxlstm.InferenceSession(
        model.SerializeToString(),
        device=write_device(tmp_path, **keys),
        backend="loops",
    )
    assert get_offloaded(session) == [["Dense"]]
    feed = {"x": normal(1, 512)}
    assert_close(session.run(None, feed), run_reference(model, feed))
