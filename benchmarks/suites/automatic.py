"""What --precision auto gains: on Silero with --speech, and on the --large models."""

import time
import wave
from collections.abc import Iterator
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import mxlstm
import numpy as np

from ..engines import Feeds, Model
from ..harness import Array, Settings, Table, microseconds, ratio, time_calls
from ..workloads import read_models
from .precision import measure_error

#: A frame of Silero, and what it sees of the one before.
FRAME, CONTEXT = 512, 64


def build(
    settings: Settings, model: Model, options: mxlstm.Options
) -> tuple[mxlstm.InferenceSession, float, int]:
    """Compiles past the cache. Also returns the seconds, and the narrowed nodes."""
    library = settings.scratch / "automatic.so"
    start = time.perf_counter()
    mxlstm.compile(model, library, **options | {"flags": settings.flags})
    seconds = time.perf_counter() - start
    is_chosen = options.get("precision") == "auto"
    flags = library.with_suffix(".precision").read_text() if is_chosen else ""
    return mxlstm.InferenceSession(library), seconds, flags.count("--node-precision")


def cut(audio: Array) -> list[Feeds]:
    padded = np.pad(audio, (CONTEXT, 0))[None]
    starts = range(0, len(audio) - FRAME + 1, FRAME)
    return [{"input": padded[:, at : at + CONTEXT + FRAME]} for at in starts]


def detect_speech(settings: Settings, recording: Path) -> Table:
    with wave.open(str(recording)) as file:
        if file.getparams()[:3] != (1, 2, 16000):
            raise SystemExit(f"{recording} is not one channel of 16 bits at 16 kHz")
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    first, second = np.array_split(samples.astype(np.float32) / 2**15, 2)
    package = distribution("silero-vad")
    model = Path(str(package.locate_file("silero_vad/data/silero_vad.onnx")))
    fixed = mxlstm.Options(
        shapes={"input": (1, CONTEXT + FRAME), "state": (2, 1, 128)},
        constants={"sr": 16000},
        state={"stateN": "state"},
    )
    choices: dict[str, mxlstm.Options] = {
        "f32": {},
        "f16": {"precision": "f16"},
        "int8": {"precision": "int8"},
        "auto": {
            "precision": "auto",
            "calibration": cut(first) + cut(first / 8),
            "max_error": 0.02,
        },
    }
    built = {name: build(settings, model, fixed | c) for name, c in choices.items()}
    feeds = cut(second)
    outputs = {
        name: np.array([session.run(None, feed) for feed in feeds])
        for name, (session, _, _) in built.items()
    }
    calls = {name: partial(b[0].run, None, feeds[0]) for name, b in built.items()}
    times = time_calls(calls, 4 * settings.seconds)
    errors = {name: abs(y - outputs["f32"]).max() for name, y in outputs.items()}

    table = Table(
        "Silero on the second half of a recording",
        ["Precision", "µs", "Over f32", "Greatest error", "Compiling (s)"],
    )
    for name, (_, seconds, _) in built.items():
        cells = microseconds(times[name]), ratio(times["f32"] / times[name])
        table.add(name, *cells, f"{errors[name]:.4f}", f"{seconds:.1f}")
    table.at_most("auto's error, calibrated to 0.02", [errors["auto"]], 0.05)
    table.at_least("auto's speed-up", [times["f32"] / times["auto"]], 1.15)
    table.at_most(
        "Its search, in compilations", [built["auto"][1] / built["f32"][1]], 10
    )
    return table


def run_large(settings: Settings) -> Table:
    table = Table(
        "Large models at a relative error of 1%, one thread",
        ["Model", "f32 (µs)", "Over f32", "Error", "Nodes narrowed", "Search (s)"],
    )
    table.notes.append("The error is that on the one input which was calibrated on.")
    for name, file, feeds, _ in read_models(settings, settings.large):
        exact, _, _ = build(settings, file, {})
        chosen, seconds, count = build(
            settings,
            file,
            {"precision": "auto", "calibration": [feeds], "max_error": "1%"},
        )
        sessions = {"f32": exact, "auto": chosen}
        calls = {
            n: partial(session.run, None, feeds) for n, session in sessions.items()
        }
        for session in sessions.values():
            session.set_seed(0)
        error = measure_error(calls["auto"](), calls["f32"]())
        times = time_calls(calls, 4 * settings.seconds)
        cells = microseconds(times["f32"]), ratio(times["f32"] / times["auto"])
        table.add(name, *cells, f"{error:.2%}", str(count), f"{seconds:.0f}")
    return table


def run(settings: Settings) -> Iterator[Table]:
    if settings.speech and settings.selects("Silero"):
        yield detect_speech(settings, settings.speech)
    yield run_large(settings)
