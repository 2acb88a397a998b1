"""One stream through the stages of a device, and the time that partitioning takes."""

import json
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper

from ..harness import Settings, Table, check, ratio, run_tool
from ..workloads import Recurrent, make_model, select
from .compilation import make_chain

STACKS = [Recurrent(1, 1, 256, 256, layers=layers) for layers in (2, 4)]
#: The ratios are those of the middle one of these runs.
RUNS = 5


def make_stack(shape: Recurrent) -> tuple[bytes, list[str]]:
    """Returns one step of the layers, and the inputs that are their states."""
    nodes, stored, states = [], {"axis": np.array([1])}, []
    for n, arrays in enumerate(shape.weights):
        weights, own = [f"W{n}", f"R{n}", f"B{n}"], [f"h{n}", f"c{n}"]
        stored.update(zip(weights, arrays))
        states += own
        inputs = [f"x{n}", *weights, "", *own]
        outputs = [f"y{n}", *(f"next_{name}" for name in own)]
        nodes += [
            helper.make_node("LSTM", inputs, outputs, hidden_size=shape.hidden),
            helper.make_node("Squeeze", [f"y{n}", "axis"], [f"x{n + 1}"]),
        ]
    size: list[int | str] = [1, 1, shape.hidden]
    results = [f"x{shape.layers}", *(f"next_{name}" for name in states)]
    model = make_model(
        nodes,
        dict.fromkeys(["x0", *states], size),
        dict.fromkeys(results, size),
        stored,
    )
    return model, states


def measure_stack(settings: Settings, shape: Recurrent) -> Any:
    """Returns mx-run's report, once the library has agreed with ONNX Runtime."""
    model, states = make_stack(shape)
    source = settings.scratch / "stack.onnx"
    library, frame = source.with_suffix(".so"), source.with_suffix(".npy")
    source.write_bytes(model)
    x = shape.feeds["X"]
    np.save(frame, x)
    flags = [f"--state=next_{name}={name}" for name in states] + [*settings.flags]
    run_tool("mx-compile", source, "--device=pipeline", "-o", library, *flags)

    command = ["mx-run", str(library), f"--input=x0={frame}"]
    run_tool(*command, "--output-dir", settings.scratch)
    feed = {"x0": x} | dict.fromkeys(states, np.zeros_like(x))
    expected = onnxruntime.InferenceSession(model).run(None, feed)[:1]
    check(shape.name, [np.load(settings.scratch / "output_0.npy")], expected)

    command += ["--benchmark", "--json", f"--seconds={settings.seconds}"]
    reports = [json.loads(run_tool(*command)) for _ in range(RUNS)]
    reports.sort(key=lambda report: report["async"]["fps"] / report["sync"]["fps"])
    return reports[RUNS // 2]


def time_streams(settings: Settings) -> Table:
    table = Table(
        "One stream on the pipeline device, with resident state (frames/s)",
        ["T,N,I,H", "Stages", "Synchronous", "Asynchronous", "Gain", "Predicted"],
    )
    gains, errors = [], []
    for shape in select(settings, STACKS):
        report = measure_stack(settings, shape)
        rates = report["sync"]["fps"], report["async"]["fps"], report["predicted_fps"]
        gains.append(rates[1] / rates[0])
        errors.append(100 * abs(rates[2] / rates[1] - 1))
        called, streamed, predicted = (f"{rate:,.0f}" for rate in rates)
        stages = str(len(report["stages"]))
        table.add(shape.name, stages, called, streamed, ratio(gains[-1]), predicted)
    table.at_least("Least gain", gains, 1.7)
    table.at_most("Greatest error of the prediction, in percent", errors, 15)
    return table


def time_partitioning(settings: Settings) -> Table:
    table = Table("Importing and partitioning", ["Nodes and device", "Seconds"])
    source, chip = settings.scratch / "chain.onnx", settings.scratch / "chip.json"
    chip.write_text('{"version": 1, "name": "chip", "ops": ["MatMul", "Add"]}')
    rows = {
        "10,000 nodes, all supported": "pipeline",
        "10,000 nodes, every fourth on the host": str(chip),
    }
    for name in filter(settings.selects, rows):
        source.write_bytes(make_chain(2500))
        start = time.perf_counter()
        run_tool("mx-compile", source, "--device", rows[name], "--emit=partitioned")
        table.add(name, f"{time.perf_counter() - start:.1f}")
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield time_streams(settings)
    yield time_partitioning(settings)
