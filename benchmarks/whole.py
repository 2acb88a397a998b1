"""Times whole ONNX files beside the peers that read them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .engines import PEERS, load_mx, load_onnxruntime, load_peers, speed_up
from .harness import (
    TOLERANCE,
    Call,
    Settings,
    Table,
    WrongOutput,
    check,
    count_threads,
    microseconds,
    prepare,
    ratio,
    time_calls,
)
from .workloads import Recorded


def find_tolerance(model: Recorded) -> float:
    """Returns more than usual only if rounding alone moves the model that far."""
    nudged = {
        name: np.nextafter(value, np.inf) if value.dtype.kind == "f" else value
        for name, value in model.feeds.items()
    }
    outputs = load_onnxruntime(model.file, nudged, 1)()
    try:
        check(model.name, outputs, model.expected)
    except WrongOutput as error:
        return max(TOLERANCE, 4 * error.distance)
    return TOLERANCE


def load(settings: Settings, threads: int, model: Recorded) -> Call:
    return load_mx(settings, model.file, model.feeds, threads=threads)


def time_models(
    settings: Settings, title: str, models: Sequence[Recorded], threads: int
) -> tuple[Table, list[float]]:
    """Returns a table, and the speed-up of each row."""
    # PyTorch does not read ONNX.
    peers = [peer for peer in settings.peers if peer != "torch"]
    table = Table(
        f"{title}, {count_threads(threads)} (µs)",
        ["Model", "mx", *(PEERS[peer] for peer in peers), "Speed-up"],
    )
    gains = []
    for model, ours in zip(models, prepare(partial(load, settings, threads), models)):
        name, file, feeds, expected = model
        if (tolerance := find_tolerance(model)) > TOLERANCE:
            table.notes.append(
                f"One rounding of its inputs moves {name} in ONNX Runtime, so it is"
                f" checked only to {tolerance:.2g}."
            )
        check(f"mx on {name}", ours(), expected, tolerance)
        calls, notes = load_peers(
            settings, name, file, feeds, expected, threads, tolerance
        )
        times = time_calls({"mx": ours, **calls}, settings.seconds)
        if gain := speed_up(times):
            gains.append(gain)
        table.notes += notes
        cells = (microseconds(times.get(engine)) for engine in ["mx", *peers])
        table.add(name, *cells, ratio(gain))
    table.at_least("Least speed-up over the fastest peer", gains, 1)
    return table, gains
