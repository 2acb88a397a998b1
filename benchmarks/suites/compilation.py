"""The time and memory that compiling takes, and how they grow."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from ..harness import TOOLS, Array, Settings, Table, ratio
from ..workloads import Recurrent, make_model

# A child's peak memory starts at its parent's, so a small process is the parent.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * 1024 / 1e6)
"""


def compile_model(settings: Settings, model: bytes | Path) -> tuple[float, float]:
    """Returns the seconds and the megabytes that mx-compile takes."""
    path = settings.scratch / "compiled.onnx"
    if isinstance(model, bytes):
        path.write_bytes(model)
    source = path if isinstance(model, bytes) else model
    command = [TOOLS / "mx-compile", source, "-o", path.with_suffix(".so")]
    output = subprocess.check_output(
        [sys.executable, "-c", METER, *map(str, command), *settings.flags]
    )
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def make_chain(blocks: int) -> bytes:
    """Returns residual blocks of four nodes, each with weights of its own."""
    random = np.random.default_rng(0)
    nodes, stored = [], {}
    for n in range(blocks):
        stored[f"w{n}"] = random.standard_normal((16, 16), np.float32)
        stored[f"b{n}"] = random.standard_normal(16, np.float32)
        nodes += [
            helper.make_node("MatMul", [f"x{n}", f"w{n}"], [f"p{n}"]),
            helper.make_node("Add", [f"p{n}", f"b{n}"], [f"s{n}"]),
            helper.make_node("Tanh", [f"s{n}"], [f"t{n}"]),
            helper.make_node("Add", [f"t{n}", f"x{n}"], [f"x{n + 1}"]),
        ]
    return make_model(nodes, {"x0": [4, 16]}, {f"x{blocks}": [4, 16]}, stored)


def make_unrolled(steps: int) -> bytes:
    """Returns an LSTM cell as a trace writes it, with a copy for each step."""
    random = np.random.default_rng(0)
    stored: dict[str, Array] = {
        "w": random.standard_normal((32, 256), np.float32),
        "r": random.standard_normal((64, 256), np.float32),
    }
    nodes: list[NodeProto] = []

    def op(kind: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"v{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    h, c, rows = "h", "c", []
    for step in range(steps):
        stored[f"t{step}"] = np.array([step])
        x = op("Gather", "x", f"t{step}")
        sums = op("Add", op("MatMul", x, "w"), op("MatMul", h, "r"))
        i, f, g, o = gates = [f"{gate}{step}" for gate in "ifgo"]
        nodes.append(helper.make_node("Split", [sums], gates, axis=2))
        new = op("Mul", op("Sigmoid", i), op("Tanh", g))
        c = op("Add", op("Mul", op("Sigmoid", f), c), new)
        rows.append(h := op("Mul", op("Sigmoid", o), op("Tanh", c)))
    y = op("Concat", *rows, axis=0)
    inputs: dict[str, list[int | str]] = {"x": [steps, 1, 32]}
    inputs |= {"h": [1, 1, 64], "c": [1, 1, 64]}
    return make_model(nodes, inputs, {y: [steps, 1, 64]}, stored)


def time_models(settings: Settings) -> Table:
    table = Table("Compilation", ["Model", "Seconds", "Peak MB"])

    def measure(name: str, model: bytes | Path) -> float:
        seconds, megabytes = compile_model(settings, model)
        table.add(name, f"{seconds:.1f}", f"{megabytes:.0f}")
        return seconds

    shape = Recurrent(100, 1, 64, 128)
    layers = {
        shape.name: shape.to_onnx(),
        "LSTM ?,?,64,128": shape.to_onnx(dynamic=True),
    }
    lone = [measure(name, layers[name]) for name in filter(settings.selects, layers)]
    table.at_most("Most seconds for a lone LSTM", lone, 3)
    return table


def time_growth(settings: Settings) -> Table:
    table = Table(
        "Compilation at ten times the size",
        ["Size", "Seconds", "Peak MB", "Growth in time", "Growth in memory"],
    )
    pairs = {
        "400 → 4,000 nodes": (make_chain(n) for n in (100, 1000)),
        "8 → 84 MB of weights": (Recurrent(4, 1, n, n).to_onnx() for n in (512, 1620)),
        "100 → 1,000 unrolled steps": (make_unrolled(n) for n in (100, 1000)),
        "1,000 → 10,000 steps": (
            Recurrent(n, 1, 64, 128).to_onnx() for n in (1000, 10000)
        ),
    }
    growths = []
    for name in filter(settings.selects, pairs):
        small, large = (compile_model(settings, model) for model in pairs[name])
        growths += [large[0] / small[0], large[1] / small[1]]
        table.add(
            name,
            f"{small[0]:.1f} → {large[0]:.1f}",
            f"{small[1]:.0f} → {large[1]:.0f}",
            *map(ratio, growths[-2:]),
        )
    table.at_most("Greatest growth", growths, 10)
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield time_models(settings)
    yield time_growth(settings)
