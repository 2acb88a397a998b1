"""What the suites share: settings, checking, timing and tables."""

import gc
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
#: Runs a model once, on inputs that it already has.
Call = Callable[[], Any]
Item = TypeVar("Item")
Result = TypeVar("Result")

TOOLS = Path(__file__).parents[1] / "build" / "bin"

TOLERANCE = 1e-4

#: The contenders take at least this many turns each. More time makes more turns,
#: not longer ones, so that a shared machine's slow spells fall on all of them.
MIN_ROUNDS = 5
TURN_SECONDS = 0.05
#: Shorter calls are timed in batches, which hides the cost of reading the clock.
MIN_BATCH_SECONDS = 2e-4


@dataclass(frozen=True)
class Settings:
    rows: str
    models: Path | None
    large: Path | None
    speech: Path | None
    threads: Sequence[int]
    peers: Sequence[str]
    #: Further flags for mx.
    flags: Sequence[str]
    quick: bool
    #: For files that are worth keeping, such as charts, and for all others.
    output: Path
    scratch: Path
    #: How long each contender is timed on each row.
    seconds: float = 0.25

    def selects(self, row: str) -> bool:
        return re.search(self.rows, row, re.IGNORECASE) is not None


class WrongOutput(Exception):
    def __init__(self, message: str, distance: float = 0) -> None:
        super().__init__(message)
        #: The greatest error, if the shapes agree.
        self.distance = distance


def check(
    name: str,
    got: Sequence[ArrayLike],
    expected: Sequence[ArrayLike],
    tolerance: float = TOLERANCE,
) -> None:
    """Raises WrongOutput unless the outputs agree. Nothing wrong is timed."""
    for index, pair in enumerate(zip(got, expected, strict=True)):
        actual, wanted = map(np.asarray, pair)
        if actual.shape != wanted.shape:
            raise WrongOutput(f"{name}: output {index} has the shape {actual.shape}")
        if not np.allclose(actual, wanted, tolerance, tolerance, equal_nan=True):
            error = np.abs(actual.astype(float) - wanted).max()
            raise WrongOutput(f"{name}: output {index} is off by {error:.3g}", error)


def check_gradients(name: str, got: list[Array], expected: list[Array]) -> None:
    """Compares each array on the scale of its largest element."""
    scales = [np.abs(array).max() or 1 for array in expected]
    got, expected = ([a / s for a, s in zip(x, scales)] for x in (got, expected))
    check(name, got, expected)


def _wait_until_idle() -> None:
    """Lets the last contender's threads stop spinning, or they slow the next."""
    pause = 0.005
    for _ in range(100):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def _time_batch(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def time_calls(calls: Mapping[str, Call], seconds: float) -> dict[str, float]:
    """Returns each call's median time in seconds, measured in alternating turns."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    cores = os.sched_getaffinity(0)
    rounds = max(MIN_ROUNDS, round(seconds / TURN_SECONDS)) if seconds else 1
    gc.disable()
    try:
        for _ in range(rounds):
            for name, call in calls.items():
                _wait_until_idle()
                # Untimed calls wake the threads and refill the caches.
                end = time.perf_counter() + seconds / rounds / 5
                estimate = _time_batch(call, 1)
                while time.perf_counter() < end:
                    estimate = _time_batch(call, 1)
                count = 1 + int(MIN_BATCH_SECONDS / estimate)
                end = time.perf_counter() + seconds / rounds
                samples[name].append(_time_batch(call, count))
                while time.perf_counter() < end:
                    samples[name].append(_time_batch(call, count))
                # A peer may have pinned this thread.
                os.sched_setaffinity(0, cores)
    finally:
        gc.enable()
    return {name: statistics.median(times) for name, times in samples.items()}


def prepare(build: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Compiles on all cores at once, before anything is timed."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(build, items))


def run_tool(tool: str, *arguments: str | Path) -> str:
    """Returns what one of mx's tools prints."""
    return subprocess.check_output([TOOLS / tool, *arguments], text=True)


def microseconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f}"


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}×"


def count_threads(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, *cells: str) -> None:
        self.rows.append(cells)

    def at_least(self, what: str, values: Sequence[float], target: float) -> None:
        """Notes whether all values reach a target, if there are any."""
        if values:
            self._judge(
                what, min(values), f"at least {target:g}", min(values) >= target
            )

    def at_most(self, what: str, values: Sequence[float], target: float) -> None:
        if values:
            self._judge(what, max(values), f"at most {target:g}", max(values) <= target)

    def mean_at_least(self, what: str, values: Sequence[float], target: float) -> None:
        if values:
            mean = statistics.geometric_mean(values)
            self.at_least(f"Geometric mean of {what}", [mean], target)

    def _judge(self, what: str, value: float, target: str, is_met: bool) -> None:
        verdict = "met" if is_met else "**missed**"
        self.notes.append(f"{what}: {value:.3g} (target: {target}, {verdict}).")

    def to_markdown(self) -> str:
        cells = [self.columns, *self.rows]
        first, *rest = (max(3, *map(len, column)) for column in zip(*cells))
        rule = ["-" * first, *("-" * (width - 1) + ":" for width in rest)]
        lines = [f"### {self.title}", ""]
        for name, *values in [self.columns, rule, *self.rows]:
            padded = [name.ljust(first), *map(str.rjust, values, rest)]
            lines.append(f"| {' | '.join(padded)} |")
        if self.notes:
            lines += ["", *(f"- {note}" for note in self.notes)]
        return "\n".join(lines) + "\n"
