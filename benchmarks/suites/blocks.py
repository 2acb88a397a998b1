"""The convolutions, attention and spectra that surround recurrent layers."""

from collections.abc import Iterator
from functools import partial

from ..engines import PEERS, Feeds, load_mx, load_onnxruntime, load_peers, speed_up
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

#: No row counts for more than this in the mean.
CAP = 3.0


def load(settings: Settings, threads: int, job: tuple[bytes, Feeds, bool]) -> Call:
    model, feeds, is_fixed = job
    shapes = {"x": feeds["x"].shape} if is_fixed else None
    return load_mx(settings, model, feeds, threads=threads, shapes=shapes)


def run(settings: Settings) -> Iterator[Table]:
    # This imports PyTorch, which the other suites may do without.
    from ..blocks import BLOCKS

    files = {
        block.name: block.export() for block in BLOCKS if settings.selects(block.name)
    }
    peers = [peer for peer in settings.peers if peer != "torch"]
    for threads in settings.threads:
        table = Table(
            f"Blocks, {count_threads(threads)} (µs)",
            ["Block", "mx", "mx, fixed", *(PEERS[peer] for peer in peers), "Speed-up"],
        )
        gains = []
        jobs = [
            (*file, is_fixed) for file in files.values() for is_fixed in (False, True)
        ]
        loaded = iter(prepare(partial(load, settings, threads), jobs))
        for name, (model, feeds) in files.items():
            expected = load_onnxruntime(model, feeds, 1)()
            ours = {"mx": next(loaded), "fixed": next(loaded)}
            for call in ours.values():
                check(f"mx on {name}", call(), expected)
            calls, notes = load_peers(settings, name, model, feeds, expected, threads)
            times = time_calls(ours | calls, settings.seconds)
            if gain := speed_up(times):
                gains.append(min(gain, CAP))
            table.notes += notes
            cells = (microseconds(times.get(engine)) for engine in [*ours, *peers])
            table.add(name, *cells, ratio(gain))
        table.at_least("Least speed-up over the fastest peer", gains, 0.95)
        table.mean_at_least(f"the speed-ups, each up to {CAP:g}", gains, 1.4)
        yield table
