"""The size of a library, and of its workspace."""

import json
from collections.abc import Iterator
from dataclasses import replace

from ..harness import Settings, Table, prepare, run_tool
from ..workloads import Recurrent, select

LAYERS = [
    Recurrent(100, 1, 64, 128),
    Recurrent(100, 7, 41, 100),
    Recurrent(100, 64, 512, 512),
]
LONGER = 10


def run(settings: Settings) -> Iterator[Table]:
    def measure(shape: Recurrent) -> tuple[int, int]:
        """Returns the bytes of the library and of the workspace."""
        model = settings.scratch / f"memory {shape.name}.onnx"
        library = settings.scratch / f"memory_{shape.steps}_{shape.hidden}.so"
        model.write_bytes(shape.to_onnx(last_only=True))
        run_tool("mx-compile", model, "-o", library, *settings.flags)
        report = run_tool("mx-run", library, "--benchmark", "--json", "--seconds=0.01")
        return library.stat().st_size, json.loads(report)["workspace_bytes"]

    table = Table(
        "Memory of an LSTM that returns its last state (KB)",
        ["T,N,I,H", "Weights", "Library", "Workspace", f"At {LONGER}× the steps"],
    )
    shapes = select(settings, LAYERS)
    longer = [replace(shape, steps=LONGER * shape.steps) for shape in shapes]
    results = prepare(measure, shapes + longer)
    excesses, growths = [], []
    for shape, (library, short), (_, long) in zip(
        shapes, results, results[len(shapes) :]
    ):
        sizes = shape.weight_bytes, library, short, long
        table.add(shape.name, *(f"{size / 1e3:,.0f}" for size in sizes))
        excesses.append((library - shape.weight_bytes) / 1e3)
        growths.append(long / short)
    table.at_most("Most that a library exceeds its weights by, in KB", excesses, 200)
    table.at_most("Greatest growth of the workspace", growths, 1)
    yield table
