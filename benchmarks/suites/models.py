"""The whole models in the folder that --models names, as they are shipped."""

from collections.abc import Iterator
from functools import partial

from ..engines import PEERS, load_mx, load_peers, speed_up
from ..harness import (
    Call,
    Settings,
    Table,
    check,
    count_threads,
    microseconds,
    prepare,
    ratio,
    time_calls,
)
from ..workloads import Recorded, read_models


def load(settings: Settings, threads: int, model: Recorded) -> Call:
    return load_mx(settings, model.path, model.feeds, threads=threads)


def run(settings: Settings) -> Iterator[Table]:
    models = list(read_models(settings))
    # PyTorch does not read ONNX.
    peers = [peer for peer in settings.peers if peer != "torch"]
    for threads in settings.threads:
        table = Table(
            f"Models, {count_threads(threads)} (µs)",
            ["Model", "mx", *(PEERS[peer] for peer in peers), "Speed-up"],
        )
        gains = []
        loaded = prepare(partial(load, settings, threads), models)
        for model, ours in zip(models, loaded):
            check(f"mx on {model.name}", ours(), model.expected)
            calls, notes = load_peers(
                settings, model.name, model.path, model.feeds, model.expected, threads
            )
            times = time_calls({"mx": ours, **calls}, settings.seconds)
            if gain := speed_up(times):
                gains.append(gain)
            table.notes += notes
            cells = (microseconds(times.get(engine)) for engine in ["mx", *peers])
            table.add(model.name, *cells, ratio(gain))
        table.at_least("Least speed-up over the fastest peer", gains, 1)
        table.mean_at_least("the speed-ups", gains, 3)
        yield table
