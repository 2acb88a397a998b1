"""Speed against error at each --precision, beside the peers' own, on one thread."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import mxlstm
import numpy as np

from .. import machine
from ..engines import Model, load_mx, load_onnxruntime, load_openvino, run_reference
from ..harness import (
    Array,
    Call,
    Settings,
    Table,
    WrongOutput,
    microseconds,
    prepare,
    ratio,
    time_calls,
)
from ..workloads import SHAPES, Recurrent, read_models, select

Precision = Literal["f32", "f16", "bf16", "int8"]
PRECISIONS: Sequence[Precision] = get_args(Precision)
#: Outputs that are further from float32's than this are wrong, not just rough.
MAX_ERROR = 0.05
#: Linux's names for the dot-product instructions that mx uses.
FEATURES = {"int8": ["avx512_vnni", "avx_vnni", "asimddp"], "bf16": ["avx512_bf16"]}


def measure_error(got: Sequence[Array], expected: Sequence[Array]) -> float:
    """Returns the largest relative error of an output, in the Euclidean norm."""
    return max(
        float(np.linalg.norm(a.astype(float) - e) / (np.linalg.norm(e) or 1))
        for a, e in zip(got, expected, strict=True)
    )


def load_all(
    settings: Settings, model: Model, feeds: dict[str, Array]
) -> dict[str, Call]:
    return {p: load_mx(settings, model, feeds, precision=p) for p in PRECISIONS}


def load_quantized_onnxruntime(settings: Settings, shape: Recurrent) -> Call:
    from onnxruntime.quantization import quantize_dynamic

    plain, quantized = (settings.scratch / name for name in ["f32.onnx", "int8.onnx"])
    plain.write_bytes(shape.to_onnx())
    logging.disable(logging.WARNING)
    quantize_dynamic(plain, quantized)
    return load_onnxruntime(quantized.read_bytes(), shape.feeds, 1)


@dataclass
class Row:
    shape: Recurrent
    times: dict[str, float]
    errors: dict[str, float]

    def gain(self, name: str, over: str = "f32") -> float | None:
        return self.times[over] / self.times[name] if over in self.times else None

    def describe(self, name: str) -> list[str]:
        error = f"{self.errors[name]:.2%}" if name in self.errors else "-"
        return [microseconds(self.times.get(name)), error]


def measure(settings: Settings, shape: Recurrent, calls: dict[str, Call]) -> Row:
    if "onnxruntime" in settings.peers and shape.kind == "LSTM":
        calls["peer int8"] = load_quantized_onnxruntime(settings, shape)
    if "openvino" in settings.peers:
        calls["peer bf16"] = load_openvino(shape.to_onnx(), shape.feeds, 1, "bf16")
    expected = run_reference(shape)
    errors = {name: measure_error(call(), expected) for name, call in calls.items()}
    if not all(errors[precision] < MAX_ERROR for precision in PRECISIONS):
        raise WrongOutput(f"mx on {shape.name} has the errors {errors}")
    return Row(shape, time_calls(calls, settings.seconds / 2), errors)


def tabulate(rows: list[Row], precision: str, peer: str | None) -> Table:
    columns = ["T,N,I,H", "f32", precision, "Error", "Over f32"]
    theirs = f"peer {precision}"
    table = Table(
        f"Layers in {precision} (µs)",
        columns + ([f"{peer} {precision}", "Its error", "Over it"] if peer else []),
    )
    if (needed := FEATURES.get(precision)) and not any(
        map(machine.has_feature, needed)
    ):
        table.notes.append(
            f"This processor has no dot product of {precision}, which the targets "
            f"assume. Without one, {peer} may saturate or emulate."
        )
    for row in rows:
        cells = [microseconds(row.times["f32"]), *row.describe(precision)]
        cells.append(ratio(row.gain(precision)))
        if peer:
            cells += [*row.describe(theirs), ratio(row.gain(precision, theirs))]
        table.add(row.shape.name, *cells)
    return table


def list_gains(rows: list[Row], precision: str, over: str = "f32") -> list[float]:
    return [gain for row in rows if (gain := row.gain(precision, over))]


def compare_layers(settings: Settings) -> Iterator[Table]:
    shapes = select(settings, [shape for shape in SHAPES if shape.hidden >= 64])
    loaded = prepare(lambda s: load_all(settings, s.to_onnx(), s.feeds), shapes)
    rows = list(map(partial(measure, settings), shapes, loaded))

    table = tabulate(rows, "int8", "ONNX Runtime")
    gains = list_gains(rows, "int8", "peer int8")
    longer = list_gains(
        [row for row in rows if row.shape.steps > 1], "int8", "peer int8"
    )
    table.mean_at_least("the speed-ups over ONNX Runtime, past one step", longer, 2)
    table.at_least("Least speed-up over it", gains, 1)
    shares = [
        row.errors["int8"] / row.errors["peer int8"]
        for row in rows
        if "peer int8" in row.errors
    ]
    table.at_most("Greatest ratio of the errors", shares, 1)
    gain_by_shape = {row.shape: row.times["f32"] / row.times["int8"] for row in rows}
    shares = [
        gain / gain_by_shape[lstm]
        for shape, gain in gain_by_shape.items()
        if shape.kind == "GRU"
        and (lstm := replace(shape, kind="LSTM")) in gain_by_shape
    ]
    table.at_least("A GRU's gain, over that of an LSTM of its shape", shares, 1)
    yield table

    wide = [row for row in rows if row.shape.hidden >= 256]
    table = tabulate(rows, "bf16", "OpenVINO")
    gains = list_gains([row for row in wide if row.shape.batch >= 16], "bf16")
    table.at_least("Least speed-up where N ≥ 16 and H ≥ 256", gains, 1.6)
    yield table

    table = tabulate(rows, "f16", None)
    gains = list_gains([row for row in wide if row.shape.batch == 1], "f16")
    table.at_least("Least speed-up where N = 1 and H ≥ 256", gains, 1.5)
    table.at_most("Greatest error", [row.errors["f16"] for row in rows], 1e-3)
    yield table


def compare_models(settings: Settings) -> Table:
    narrow = PRECISIONS[1:]
    table = Table(
        "Models at each precision",
        ["Model", "f32 (µs)", *(name for p in narrow for name in (p, "Error"))],
    )
    models = list(read_models(settings, settings.models))
    loaded = prepare(lambda model: load_all(settings, model.file, model.feeds), models)
    for model, calls in zip(models, loaded):
        times = time_calls(calls, settings.seconds / 2)
        cells = []
        for precision in narrow:
            error = measure_error(calls[precision](), model.expected)
            cells += [ratio(times["f32"] / times[precision]), f"{error:.2%}"]
        table.add(model.name, microseconds(times["f32"]), *cells)
    return table


def compare_sizes(settings: Settings) -> Table:
    shape = Recurrent(50, 1, 512, 512)
    table = Table(f"The library of {shape.name}", ["Precision", "KB", "Of f32"])

    def measure_size(precision: Precision) -> int:
        library = settings.scratch / f"{precision}.so"
        mxlstm.compile(
            shape.to_onnx(), library, precision=precision, flags=settings.flags
        )
        return library.stat().st_size

    if settings.selects(shape.name):
        sizes = dict(zip(PRECISIONS, prepare(measure_size, PRECISIONS)))
        for precision, size in sizes.items():
            table.add(precision, f"{size / 1e3:,.0f}", f"{size / sizes['f32']:.1%}")
        table.at_most("int8's share", [sizes["int8"] / sizes["f32"]], 0.3)
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield from compare_layers(settings)
    yield compare_models(settings)
    yield compare_sizes(settings)
