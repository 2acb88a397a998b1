"""Chunks beside exports by hand, many streams in one call, and single samples."""

import ctypes
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import mxlstm
import numpy as np
import onnxruntime
from onnx import helper

from .. import machine
from ..engines import load_onnxruntime
from ..harness import (
    Array,
    Call,
    Settings,
    Table,
    check,
    microseconds,
    ratio,
    time_calls,
)
from ..workloads import Recurrent, make_model, read_models

STREAMS = 64
#: The seconds of sound in one frame of Silero VAD.
SILERO_FRAME = 512 / 16_000
SAMPLES = 64 * 256


def draw(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def time_chunks(settings: Settings) -> Table:
    # This imports PyTorch, which the other suites may do without.
    from ..causal import NETWORKS

    table = Table(
        "One chunk (µs)",
        ["Network", "`--stream`", "By hand", "Cost", "By hand in ONNX Runtime"],
    )
    costs = []
    for network in (n for n in NETWORKS if settings.selects(n.name)):
        file, pairs = network.export(by_hand=True)
        by_hand = mxlstm.InferenceSession(file, state=pairs, flags=settings.flags)
        derived = mxlstm.InferenceSession(
            network.export(by_hand=False)[0],
            stream={"x": (2, network.chunk)},
            flags=settings.flags,
        )
        feed = {"x": draw(*network.shape)}
        ports = onnxruntime.InferenceSession(file).get_inputs()[1:]
        states = {port.name: np.zeros(port.shape, np.float32) for port in ports}
        calls: dict[str, Call] = {
            "derived": partial(derived.run, None, feed),
            "by hand": partial(by_hand.run, None, feed),
        }
        for _ in range(3):
            calls["peer"] = load_onnxruntime(file, feed | states, 1)
            y, *kept = calls["peer"]()
            states = dict(zip(states, kept))
            check(network.name, [*calls["derived"](), *calls["by hand"]()], [y, y])
        ours, theirs, peer = time_calls(calls, settings.seconds).values()
        costs.append(ours / theirs)
        cells = microseconds(ours), microseconds(theirs), ratio(costs[-1])
        table.add(network.name, *cells, microseconds(peer))
    table.at_most("Greatest cost", costs, 1.1)
    return table


def make_step(shape: Recurrent) -> tuple[bytes, dict[str, str]]:
    """Returns a layer with ports for its state, and the input that each feeds."""
    names = ["h", "c"] if shape.kind == "LSTM" else ["h"]
    pairs = {f"next_{name}": name for name in names}
    reset = 1 if shape.kind == "GRU" else None
    inputs = ["x", "W", "R", "B", "", *names]
    node = helper.make_node(
        shape.kind,
        inputs,
        ["y", *pairs],
        hidden_size=shape.hidden,
        linear_before_reset=reset,
    )
    size: list[int | str] = [1, shape.batch, shape.hidden]
    model = make_model(
        [node],
        {"x": [shape.steps, shape.batch, shape.inputs], **dict.fromkeys(names, size)},
        {"y": [shape.steps, *size], **dict.fromkeys(pairs, size)},
        dict(zip("WRB", shape.weights[0])),
    )
    return model, pairs


def load_streams(
    settings: Settings, name: str, file: bytes | Path, pairs: dict[str, str], x: Array
) -> dict[str, Call]:
    """`x` is the input of each stream, whose first results are checked."""
    lone = mxlstm.InferenceSession(file, state=pairs, flags=settings.flags)
    many = mxlstm.InferenceSession(
        file, state=pairs, batch_streams=True, flags=settings.flags
    )
    port = lone.get_inputs()[0].name
    alone, streams = ([s.new_stream() for _ in range(STREAMS)] for s in (lone, many))
    calls: dict[str, Call] = {
        "lone": partial(lone.run, None, {port: x[0]}),
        "batch": partial(many.run_streams, streams, None, {port: x}),
    }
    expected = [stream.run(None, {port: row})[0] for stream, row in zip(alone, x)]
    check(name, calls["batch"]()[0], expected)
    return calls


def time_batches(settings: Settings) -> Table:
    table = Table(
        f"One frame of one stream, among {STREAMS} (µs)",
        ["Model", "Alone", "`--batch-streams`", "Share", "ONNX Runtime, by hand"],
    )

    def add(name: str, calls: dict[str, Call], target: float) -> list[float]:
        lone, batch, peer = time_calls(calls, settings.seconds).values()
        times = [lone, batch / STREAMS, peer / STREAMS]
        cells = [microseconds(time) for time in times]
        table.add(name, *cells[:2], ratio(times[1] / lone), cells[2])
        table.at_most(f"The share of {name}", [times[1] / lone], round(target, 3))
        return times

    for kind in "GRU", "LSTM":
        if not settings.selects(name := f"{kind} 384"):
            continue
        file, pairs = make_step(Recurrent(1, 1, 384, 384, kind=kind))
        calls = load_streams(settings, name, file, pairs, draw(STREAMS, 1, 1, 384))
        wide, _ = make_step(Recurrent(1, STREAMS, 384, 384, kind=kind))
        feeds = dict.fromkeys(["x", *pairs.values()], draw(1, STREAMS, 384))
        add(name, calls | {"peer": load_onnxruntime(wide, feeds, 1)}, 1 / 3)

    # Only the export with control flow leaves its batch open.
    models = {model.name: model for model in read_models(settings, settings.models)}
    if {"silero_vad", "silero_vad_static"} <= models.keys():
        name, static, feeds, _ = models["silero_vad_static"]
        x = draw(STREAMS, *feeds["input"].shape) / 10
        calls = load_streams(settings, name, static, {"stateN": "state"}, x)
        feeds = {
            "input": x[:, 0],
            "state": draw(2, STREAMS, 128),
            "sr": np.array(16000),
        }
        calls["peer"] = load_onnxruntime(models["silero_vad"].file, feeds, 1)
        lone, batch, peer = (SILERO_FRAME / time for time in add(name, calls, 2 / 3))
        table.notes.append(
            f"Real-time Silero streams per core: {batch:,.0f} in batches, {lone:,.0f} "
            f"one by one, and {peer:,.0f} in ONNX Runtime, batched by hand."
        )
    return table


def load_samples(settings: Settings, shape: Recurrent) -> Call:
    """Returns a call that takes `SAMPLES` samples through a layer, from C."""
    file, pairs = make_step(shape)
    path = settings.scratch / f"{shape.kind}_{shape.steps}_{shape.hidden}.so"
    mxlstm.compile(file, path, state=pairs, flags=settings.flags)
    entry = ctypes.CDLL(str(path)).mx_get_model
    entry.restype = ctypes.c_void_p
    x, last = draw(SAMPLES, 1, 1), ctypes.c_float()
    call = partial(
        machine.compile_c(Path(__file__).with_suffix(".c")).repeat,
        ctypes.c_void_p(entry()),
        x.ctypes.data_as(ctypes.c_void_p),
        ctypes.c_int64(SAMPLES // shape.steps),
        ctypes.byref(last),
    )
    whole, _ = make_step(Recurrent(SAMPLES, 1, 1, shape.hidden, kind=shape.kind))
    states = dict.fromkeys(pairs.values(), np.zeros((1, 1, shape.hidden), np.float32))
    y = load_onnxruntime(whole, {"x": x} | states, 1)()[0]
    check(shape.name, [call(), last.value], [0, y.flat[-1]])
    return call


def time_samples(settings: Settings) -> Table:
    table = Table(
        "One sample, from C (ns)",
        ["Layer", "A call each", "In blocks of 64", "Cost of a call"],
    )
    costs = []
    layers: list[tuple[Literal["LSTM", "GRU"], int]]
    layers = [("LSTM", 16), ("GRU", 16), ("LSTM", 32)]
    for kind, hidden in layers:
        if not settings.selects(name := f"{kind} {hidden}, single samples"):
            continue
        calls = {
            str(steps): load_samples(
                settings, Recurrent(steps, 1, 1, hidden, kind=kind)
            )
            for steps in (1, 64)
        }
        times = time_calls(calls, settings.seconds).values()
        single, block = (time / SAMPLES * 1e9 for time in times)
        costs.append(single - block)
        table.add(name, f"{single:.0f}", f"{block:.0f}", f"{costs[-1]:.0f}")
    table.at_most("Greatest cost of a call", costs, 30)
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield time_chunks(settings)
    yield time_batches(settings)
    yield time_samples(settings)
