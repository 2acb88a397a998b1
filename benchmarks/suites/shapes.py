"""Recurrent layers of fixed shapes, beside every peer."""

from collections.abc import Iterator
from functools import partial

from .. import chart, machine
from ..engines import PEERS, load_all_peers, load_mx, run_reference, speed_up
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
from ..workloads import SHAPES, Recurrent, select


def share_of_bandwidth(shape: Recurrent, seconds: float, threads: int) -> str:
    """At batch 1, each step has to read all of the recurrent weights."""
    if shape.batch > 1:
        return "-"
    [(w, r, _)] = shape.weights
    rate = (w.nbytes + shape.steps * r.nbytes) / seconds
    return f"{rate / machine.bandwidth(r.nbytes, threads):.0%}"


def load(settings: Settings, threads: int, shape: Recurrent) -> Call:
    return load_mx(settings, shape.to_onnx(), shape.feeds, threads=threads)


def measure(settings: Settings, threads: int) -> tuple[Table, dict[str, float]]:
    engines = ["mx", *settings.peers]
    table = Table(
        f"Layers, {count_threads(threads)} (µs)",
        ["T,N,I,H", "mx", *(PEERS[peer] for peer in settings.peers)]
        + ["Speed-up", "FMA peak", "Bandwidth"],
    )
    shapes = select(settings, SHAPES)
    gains, peak_shares = {}, []
    for shape, ours in zip(shapes, prepare(partial(load, settings, threads), shapes)):
        expected = run_reference(shape)
        check(f"mx on {shape.name}", ours(), expected, 1e-5)
        peers, notes = load_all_peers(settings, shape, expected, threads)
        times = time_calls({"mx": ours, **peers}, settings.seconds)
        share = shape.flops / times["mx"] / machine.fma_peak(threads)
        if gain := speed_up(times):
            gains[shape.name] = gain
        if shape.batch >= 16 and shape.hidden >= 256:
            peak_shares.append(share)
        table.notes += notes
        table.add(
            shape.name,
            *(microseconds(times.get(engine)) for engine in engines),
            ratio(gain),
            f"{share:.0%}",
            share_of_bandwidth(shape, times["mx"], threads),
        )
    table.at_least("Least speed-up over the fastest peer", [*gains.values()], 1)
    table.mean_at_least("the speed-ups", [*gains.values()], 1.6)
    table.at_least("Least share of the peak at N ≥ 16, H ≥ 256", peak_shares, 0.85)
    return table, gains


def run(settings: Settings) -> Iterator[Table]:
    series = {}
    for threads in settings.threads:
        table, series[count_threads(threads)] = measure(settings, threads)
        yield table
    if all(series.values()) and not settings.quick:
        label = "Speed of mx over the fastest peer"
        chart.draw(settings.output / "shapes.svg", label, series)
