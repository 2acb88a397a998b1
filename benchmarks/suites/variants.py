"""What dynamic shapes, a Loop, silence, other schedules and AVX2 cost."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import onnx.parser
from onnx import helper

from .. import machine
from ..engines import load_mx, load_onnxruntime
from ..harness import (
    Array,
    Call,
    Settings,
    Table,
    check,
    microseconds,
    prepare,
    ratio,
    time_calls,
)
from ..workloads import Recurrent, make_model, select

#: A model, its inputs and mx's flags.
Variant = tuple[bytes, dict[str, Array], list[str]]

LAYERS = [
    Recurrent(16, 32, 32, 64),
    Recurrent(16, 16, 128, 256),
    Recurrent(1, 1, 128, 128),
    Recurrent(512, 1, 1, 32),
    Recurrent(100, 1, 64, 128),
    Recurrent(40, 7, 41, 100),
]
GRUS = [Recurrent(100, 1, 64, 128, "GRU"), Recurrent(30, 8, 32, 64, "GRU")]

# One step as Keras exports it: two wide products, split into gates.
GRU_STEP = """
step (int64 t, bool go, float[?, ?] h) => (bool again, float[?, ?] next, float[?, ?] y)
{
  again = Identity(go)
  x = Gather(X, t)
  xw = MatMul(x, W)
  xb = Add(xw, Wb)
  hr = MatMul(h, R)
  hb = Add(hr, Rb)
  xz, xr, xn = Split<axis = 1>(xb)
  hz, hs, hn = Split<axis = 1>(hb)
  zs = Add(xz, hz)
  z = Sigmoid(zs)
  rs = Add(xr, hs)
  r = Sigmoid(rs)
  gated = Mul(r, hn)
  ns = Add(xn, gated)
  n = Tanh(ns)
  kept = Mul(z, h)
  rest = Sub(one, z)
  new = Mul(rest, n)
  next = Add(kept, new)
  y = Identity(next)
}
"""


def plain(shape: Recurrent) -> Variant:
    return shape.to_onnx(), shape.feeds, []


def dynamic(shape: Recurrent) -> Variant:
    return shape.to_onnx(dynamic=True), shape.feeds, []


def with_flag(flag: str) -> Callable[[Recurrent], Variant]:
    return lambda shape: (shape.to_onnx(), shape.feeds, [flag])


def as_loop(shape: Recurrent) -> Variant:
    [([w], [r], [b])] = shape.weights
    stored = {
        **dict(zip(["W", "R", "Wb", "Rb"], [w.T, r.T, *np.split(b, 2)])),
        "one": np.array(1, np.float32),
        "steps": np.array(shape.steps),
        "true": np.array(True),
        "zeros": np.zeros((shape.batch, shape.hidden), np.float32),
        "axis": np.array([1]),
    }
    body = onnx.parser.parse_graph(GRU_STEP)
    nodes = [
        helper.make_node(
            "Loop", ["steps", "true", "zeros"], ["last", "all"], body=body
        ),
        helper.make_node("Unsqueeze", ["all", "axis"], ["Y"]),
    ]
    inputs: dict[str, list[int | str]] = {"X": [*shape.feeds["X"].shape]}
    y: list[int | str] = [shape.steps, 1, shape.batch, shape.hidden]
    return make_model(nodes, inputs, {"Y": y}, stored), shape.feeds, []


def silence(shape: Recurrent) -> Variant:
    """Without a bias, the state decays through the denormals after one sound."""
    unbiased = replace(shape)
    for _, _, bias in unbiased.weights:
        bias[...] = 0
    unbiased.feeds["X"][1:] = 0
    return plain(unbiased)


def compare(
    settings: Settings,
    title: str,
    shapes: list[Recurrent],
    vary: Callable[[Recurrent], Variant],
    target: float | None,
) -> Table:
    def load(variant: Variant) -> Call:
        model, feeds, flags = variant
        call = load_mx(settings, model, feeds, flags=flags)
        check(f"mx with {title}", call(), load_onnxruntime(model, feeds, 1)(), 1e-5)
        return call

    table = Table(
        f"{title} (µs)", ["T,N,I,H", "Plain", title, "Cost", "ONNX Runtime's"]
    )
    shapes = select(settings, shapes)
    variants = [make(shape) for shape in shapes for make in (plain, vary)]
    loaded = zip(variants, prepare(load, variants))
    costs = []
    for shape in shapes:
        calls = {}
        for name, ((model, feeds, flags), call) in zip(("plain", "varied"), loaded):
            calls[name] = call
            if not flags:
                calls[f"peer {name}"] = load_onnxruntime(model, feeds, 1)
        times = time_calls(calls, settings.seconds)
        costs.append(times["varied"] / times["plain"])
        peer = times.get("peer varied")
        table.add(
            shape.name,
            microseconds(times["plain"]),
            microseconds(times["varied"]),
            ratio(costs[-1]),
            ratio(peer and peer / times["peer plain"]),
        )
    if target:
        table.at_most("Greatest cost", costs, target)
    return table


def run(settings: Settings) -> Iterator[Table]:
    yield compare(settings, "Dynamic shapes", LAYERS, dynamic, 1.1)
    yield compare(settings, "A Loop", GRUS, as_loop, 1.2)
    yield compare(settings, "Silence", [Recurrent(512, 1, 1, 32)], silence, 1.1)
    for place in ("inline", "root"):
        steered = with_flag(f"--intermediates={place}")
        yield compare(settings, f"Intermediates {place}", LAYERS, steered, None)
    if machine.has_feature("avx512f"):
        table = compare(settings, "AVX2", LAYERS, with_flag("--target=avx2"), None)
        peak = machine.fma_peak(1, "haswell") / 1e9
        table.notes.append(f"The FMA peak with AVX2 is {peak:.0f} GFLOP/s.")
        yield table
