"""Files that are already quantised, beside ONNX Runtime on the same file."""

from collections.abc import Iterator

from ..engines import Feeds, load_mx, load_onnxruntime
from ..harness import (
    Array,
    Settings,
    Table,
    WrongOutput,
    microseconds,
    prepare,
    ratio,
    time_calls,
)
from .precision import MAX_ERROR, measure_error


def run_plainly(file: bytes, feeds: Feeds) -> list[Array]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    options.log_severity_level = 4
    return list(onnxruntime.InferenceSession(file, options).run(None, feeds))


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
        [
            "Network",
            "mx",
            "mx, float32",
            "ONNX Runtime",
            "Speed-up",
            "Error",
            "Its error",
        ],
    )
    table.notes.append("Errors are against the file's operators, run one by one.")
    gains = []
    for (name, file, _, feeds), mx, f32 in zip(rows, ours, plain):
        calls = {"mx": mx, "f32": f32, "peer": load_onnxruntime(file, feeds, 1)}
        expected = run_plainly(file, feeds)
        errors = [measure_error(calls[engine](), expected) for engine in ("mx", "peer")]
        if not errors[0] < MAX_ERROR:
            raise WrongOutput(f"mx on {name} differs by {errors[0]:.2%}")
        times = time_calls(calls, settings.seconds)
        gains.append(times["peer"] / times["mx"])
        cells = [microseconds(times[engine]) for engine in calls]
        table.add(name, *cells, ratio(gains[-1]), *(f"{e:.2%}" for e in errors))
    table.at_least("Least speed-up over ONNX Runtime", gains, 1)
    yield table
