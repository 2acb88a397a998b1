"""A library of several targets beside that of one, and WebAssembly beside SSE2."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mxlstm
import numpy as np

from ..harness import Settings, Table, check, microseconds, ratio, time_calls
from ..workloads import Recorded, read_models

TARGETS = "sse2,avx2,avx512"


def build(settings: Settings, model: Recorded, target: str, suffix: str) -> Path:
    path = settings.scratch / f"{model.name}-{target.replace(',', '-')}{suffix}"
    mxlstm.compile(model.file, path, target=target, flags=settings.flags)
    # Linux caches a new file in large pieces, and maps a whole piece at a touch.
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path


def kilobytes(size: int) -> str:
    return f"{size / 1000:,.0f}"


def measure_resident(library: Path) -> int:
    pattern = rf"{re.escape(str(library))}\n(?:.*\n)*?Rss: +(\d+) kB"
    maps = Path("/proc/self/smaps").read_text()
    return 1024 * sum(map(int, re.findall(pattern, maps)))


def time_variants(settings: Settings) -> Table:
    flags = Path("/proc/cpuinfo").read_text().split()
    best = "avx512" if "avx512bw" in flags else "avx2" if "avx2" in flags else "sse2"
    table = Table(
        f"`--target {TARGETS}` beside `{best}` alone (KB)",
        ["Model", "Time", "File", "Alone", "Resident", "Alone"],
    )
    for model in read_models(settings, settings.models):
        paths = {name: build(settings, model, name, ".so") for name in [TARGETS, best]}
        calls = {
            name: partial(mxlstm.InferenceSession(path).run, None, model.feeds)
            for name, path in paths.items()
        }
        for call in calls.values():
            check(model.name, call(), model.expected)
        times = time_calls(calls, 4 * settings.seconds)
        table.add(
            model.name,
            ratio(times[TARGETS] / times[best]),
            *(kilobytes(path.stat().st_size) for path in paths.values()),
            *(kilobytes(measure_resident(path)) for path in paths.values()),
        )
    return table


def time_wasm(settings: Settings) -> Table:
    table = Table(
        "WebAssembly in Node (µs)",
        ["Model", "`wasm32`", "`sse2`", "Cost", "On silence", "File (KB)", "ONNX"],
    )
    for model in read_models(settings, settings.models):
        module = build(settings, model, "wasm32", ".wasm")
        native = mxlstm.InferenceSession(build(settings, model, "sse2", ".so"))
        feeds = [
            [name, x.dtype.name, x.ravel().tolist(), x.shape]
            for name, x in model.feeds.items()
        ]
        (file := settings.scratch / "feeds.json").write_text(json.dumps(feeds))
        script = Path(__file__).parents[1] / "time_wasm.mjs"
        arguments = [module.with_suffix(".mjs"), file, 4 * settings.seconds]
        printed = subprocess.check_output(["node", script, *map(str, arguments)])
        outputs, seconds, silent = json.loads(printed)
        check(model.name, outputs, [np.ravel(array) for array in model.expected])
        call = partial(native.run, None, model.feeds)
        base = time_calls({"sse2": call}, 4 * settings.seconds)["sse2"]
        assert isinstance(model.file, Path)
        table.add(
            model.name,
            microseconds(seconds),
            microseconds(base),
            ratio(seconds / base),
            ratio(silent / seconds),
            *(kilobytes(path.stat().st_size) for path in [module, model.file]),
        )
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield time_variants(settings)
    yield time_wasm(settings)
