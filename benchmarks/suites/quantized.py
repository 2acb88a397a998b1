"""Files that are already quantised, beside ONNX Runtime on the same file."""

from collections.abc import Iterator

from ..engines import load_mx, load_onnxruntime
from ..harness import (
    Settings,
    Table,
    WrongOutput,
    microseconds,
    prepare,
    ratio,
    time_calls,
)
from .precision import MAX_ERROR, measure_error


def run(settings: Settings) -> Iterator[Table]:
    # This imports PyTorch, which the other suites may do without.
    from ..networks import FORMS, NETWORKS, quantize

    rows = []
    for network in NETWORKS:
        model, feeds = network.export()
        for form in FORMS:
            if settings.selects(name := f"{network.name}, {form}"):
                file = quantize(model, feeds, form, settings.scratch)
                rows.append((name, file, model, feeds))
    ours = prepare(lambda row: load_mx(settings, row[1], row[3]), rows)
    plain = prepare(lambda row: load_mx(settings, row[2], row[3]), rows)

    table = Table(
        "Quantised files, one thread (µs)",
        ["Network", "mx", "mx, in float32", "ONNX Runtime", "Difference", "Speed-up"],
    )
    gains = []
    for (name, file, _, feeds), mx, f32 in zip(rows, ours, plain):
        calls = {"mx": mx, "f32": f32, "peer": load_onnxruntime(file, feeds, 1)}
        if not (error := measure_error(mx(), calls["peer"]())) < MAX_ERROR:
            raise WrongOutput(f"mx on {name} differs by {error:.2%}")
        times = time_calls(calls, settings.seconds)
        gains.append(times["peer"] / times["mx"])
        cells = [microseconds(times[engine]) for engine in calls]
        table.add(name, *cells, f"{error:.2%}", ratio(gains[-1]))
    table.at_least("Least speed-up over ONNX Runtime", gains, 1)
    yield table
