"""Adjoints beside PyTorch and hand-written C, checkpoints, and the pass itself."""

import ctypes
import json
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import mxlstm
import numpy as np

from .. import machine
from ..engines import load_mx, to_torch
from ..harness import (
    TOOLS,
    Array,
    Call,
    Settings,
    Table,
    check,
    check_gradients,
    count_threads,
    microseconds,
    prepare,
    ratio,
    run_tool,
    time_calls,
)
from ..workloads import SHAPES, Recurrent, select

WEIGHTS = ["W*", "R*", "B*"]
LONG = [Recurrent(10_000, 1, 64, 128), Recurrent(10_000, 16, 32, 64)]


def make_seed(shape: Recurrent, last_only: bool = False) -> Array:
    size = [shape.steps, shape.directions, shape.batch, shape.hidden][last_only:]
    return np.random.default_rng(2).standard_normal(size, np.float32)


def load_training(
    settings: Settings, threads: int, shape: Recurrent
) -> dict[str, Call]:
    """The weights are fed in every call, as they are in training."""

    def load(mode: Literal["adjoint", "forward", "backward"]) -> Any:
        return mxlstm.InferenceSession(
            shape.to_onnx(),
            mode=mode,
            wrt=WEIGHTS,
            threads=threads,
            flags=settings.flags,
        )

    adjoint = load("adjoint")
    feeds = shape.feeds | adjoint.get_defaults()
    seeded = feeds | {"d_Y": make_seed(shape)}
    calls: dict[str, Call] = {
        "inference": load_mx(settings, shape.to_onnx(), shape.feeds, threads=threads),
        "adjoint": partial(adjoint.run, None, seeded),
    }
    if settings.quick:
        return calls

    forward, backward = load("forward"), load("backward")
    names = [port.name for port in forward.get_outputs()[1:]]

    def run_halves() -> list[Array]:
        y, *saved = forward.run(None, feeds)
        return [y, *backward.run(None, seeded | dict(zip(names, saved)))]

    return calls | {"halves": run_halves}


def load_torch_training(shape: Recurrent, threads: int) -> tuple[Call, list[Array]]:
    """Returns a training step, and its gradients in the order and layout of mx's."""
    import torch

    torch.set_num_threads(threads)
    module = to_torch(shape)
    x, parameters = torch.from_numpy(shape.feeds["X"]), list(module.parameters())
    seed = torch.from_numpy(make_seed(shape)).transpose(1, 2).flatten(2).contiguous()

    def run() -> Any:
        return torch.autograd.grad(module(x)[0], parameters, seed)

    # Where PyTorch keeps each of ONNX's gates.
    order = [0, 3, 1, 2]
    gates = [torch.cat([t.chunk(4)[i] for i in order]).numpy() for t in run()]
    biases = [np.concatenate(pair) for pair in zip(gates[2::4], gates[3::4])]
    return run, [
        np.stack(arrays[first : first + shape.directions])
        for arrays in (gates[0::4], gates[1::4], biases)
        for first in range(0, len(arrays), shape.directions)
    ]


def time_training(settings: Settings, threads: int) -> Table:
    table = Table(
        f"Forward and backward, with all weight gradients, {count_threads(threads)}"
        " (µs)",
        ["T,N,I,H", "Inference", "Adjoint", "As two halves", "PyTorch"]
        + ["Speed-up", "Over inference"],
    )
    shapes = [shape for shape in select(settings, SHAPES) if shape.kind == "LSTM"]
    gains, costs = [], []
    loaded = prepare(partial(load_training, settings, threads), shapes)
    for shape, calls in zip(shapes, loaded):
        y, *gradients = calls["adjoint"]()
        check(f"mx's adjoint on {shape.name}", [y], calls["inference"]())
        if halves := calls.get("halves"):
            check_gradients(f"The halves of {shape.name}", halves()[1:], gradients)
        if "torch" in settings.peers:
            calls["torch"], expected = load_torch_training(shape, threads)
            check_gradients(f"mx's adjoint on {shape.name}", gradients, expected)
        times = time_calls(calls, settings.seconds)
        gain = times["torch"] / times["adjoint"] if "torch" in times else None
        cost = times["adjoint"] / times["inference"]
        gains += [gain] if gain else []
        costs += [cost] if shape.batch >= 16 else []
        columns = ["inference", "adjoint", "halves", "torch"]
        cells = (microseconds(times.get(name)) for name in columns)
        table.add(shape.name, *cells, ratio(gain), ratio(cost))
    table.at_least("Least speed-up of the adjoint over PyTorch", gains, 1)
    table.mean_at_least("the speed-ups", gains, 2)
    table.at_most("Greatest cost over inference at N ≥ 16", costs, 3.3)
    return table


NESTED = """
func.func private @f(%a: f64, %b: f64) -> f64 {
  %three = arith.constant 3.0 : f64
  %four = arith.constant 4.0 : f64
  %ab = arith.mulf %a, %b : f64
  %0 = arith.addf %three, %ab : f64
  %1 = arith.addf %four, %ab : f64
  %2 = arith.divf %0, %1 : f64
  return %2 : f64
}
func.func @main(%a: tensor<?xf64> {mx.name = "a"}, %b: tensor<?xf64> {mx.name = "b"})
    -> (tensor<?xf64> {mx.name = "y"}) {
  %zero = arith.constant 0 : index
  %count = tensor.dim %a, %zero : tensor<?xf64>
  %empty = tensor.empty(%count) : tensor<?xf64>
  %y = linalg.map ins(%a, %b : tensor<?xf64>, tensor<?xf64>)
      outs(%empty : tensor<?xf64>) (%p: f64, %q: f64, %out: f64) {
    %0 = func.call @f(%p, %q) : (f64, f64) -> f64
    %1 = func.call @f(%q, %p) : (f64, f64) -> f64
    %2 = func.call @f(%0, %1) : (f64, f64) -> f64
    linalg.yield %2 : f64
  }
  return %y : tensor<?xf64>
}"""


def load_nested_calls(settings: Settings, count: int) -> dict[str, Call]:
    model = settings.scratch / "nested.mlir"
    model.write_text(NESTED)
    inputs = np.random.default_rng(0).uniform(0, 1, (3, count))
    feeds = dict(zip(["a", "b", "d_y"], inputs))
    ours = load_mx(settings, model, feeds, mode="adjoint")

    # C writes to the same arrays in every call, whereas mx returns new ones.
    outputs = np.empty_like(inputs)
    pointers = [row.ctypes.data_as(ctypes.c_void_p) for row in (*inputs, *outputs)]
    library = machine.compile_c(Path(__file__).with_suffix(".c"))
    theirs = partial(library.adjoint, ctypes.c_int64(count), *pointers)
    theirs()
    check("mx's adjoint of f", ours(), list(outputs), 1e-12)
    return {"mx": ours, "c": theirs}


def time_nested_calls(settings: Settings) -> Table:
    table = Table(
        "The adjoint of f(f(a, b), f(b, a)), where f(a, b) = (3 + ab) / (4 + ab) (µs)",
        ["Size", "mx", "Hand-written C", "Ratio"],
    )
    costs = []
    for count in (8192, 65_536):
        if settings.selects(name := f"{count:,} points"):
            times = time_calls(load_nested_calls(settings, count), settings.seconds)
            costs.append(times["mx"] / times["c"])
            table.add(name, *map(microseconds, times.values()), ratio(costs[-1]))
    table.at_most("Greatest time over C's", costs, 1.1)
    return table


def load_long(
    settings: Settings, shape: Recurrent, checkpoint: bool
) -> tuple[Call, int]:
    """Returns an adjoint, and the bytes of its workspace."""
    library = settings.scratch / f"long_{shape.batch}_{shape.hidden}_{checkpoint}.so"
    mxlstm.compile(
        shape.to_onnx(last_only=True),
        library,
        mode="adjoint",
        wrt=WEIGHTS,
        checkpoint=checkpoint,
        flags=settings.flags,
    )
    report = run_tool("mx-run", library, "--benchmark", "--json", "--seconds=0")
    feeds = shape.feeds | {"d_Y": make_seed(shape, last_only=True)}
    run = partial(mxlstm.InferenceSession(library).run, None, feeds)
    return run, json.loads(report)["workspace_bytes"]


def time_checkpoints(settings: Settings) -> Table:
    table = Table(
        "The adjoint of a last state, without and with checkpoints",
        ["T,N,I,H", "Workspace (MB)", "Saving", "Time (ms)", "Cost"],
    )
    savings, costs = [], []
    for shape in select(settings, LONG):
        (plain, large), (lean, small) = prepare(
            partial(load_long, settings, shape), [False, True]
        )
        check_gradients(f"Checkpoints on {shape.name}", lean(), plain())
        times = time_calls({"plain": plain, "lean": lean}, settings.seconds)
        savings.append(large / small)
        costs.append(times["lean"] / times["plain"])
        table.add(
            shape.name,
            f"{large / 1e6:.1f} → {small / 1e6:.1f}",
            ratio(savings[-1]),
            f"{times['plain'] * 1e3:.0f} → {times['lean'] * 1e3:.0f}",
            ratio(costs[-1]),
        )
    table.at_least("Least saving", savings, 20)
    table.at_most("Greatest cost", costs, 1.5)
    return table


def write_chain(path: Path, length: int, kind: str) -> None:
    """Writes ops that each read the two before, so every value is shared."""
    lines = [f"func.func @main(%v0: {kind}, %v1: {kind}) -> {kind} {{"]
    for n in range(length):
        pair = f"%v{n}, %v{n + 1}"
        ops = [f"arith.mulf {pair}", f"arith.addf {pair}", f"math.tanh %v{n + 1}"]
        lines.append(f"%v{n + 2} = {ops[n % 3]} : {kind}")
    path.write_text("\n".join([*lines, f"return %v{length + 1} : {kind}", "}"]))


def run_pass(path: Path, mode: str, runs: int) -> tuple[float, int]:
    """Returns the seconds that the pass alone takes, and the lines of its result."""
    command = [TOOLS / "mx-opt", path, f"--autodiff=mode={mode}", "--mlir-timing"]
    done = [
        subprocess.run(list(map(str, command)), capture_output=True, check=True)
        for _ in range(runs)
    ]
    rows = (re.findall(rb"([\d.]+) \([^(]*\) +Autodiff", run.stderr) for run in done)
    return min(float(row[0]) for row in rows), done[0].stdout.count(b"\n")


def time_pass(settings: Settings) -> Table:
    table = Table(
        "Differentiating 1,000 → 10,000 ops",
        ["Program", "Time (ms)", "Growth", "Lines of IR", "Growth"],
    )
    path = settings.scratch / "chain.mlir"
    for kind in ("f32", "tensor<16xf32>"):
        for mode in ("tangent", "adjoint"):
            if not settings.selects(name := f"{mode} on `{kind}`"):
                continue
            results = []
            for length in (1000, 10_000):
                write_chain(path, length, kind)
                results.append(run_pass(path, mode, 1 if settings.quick else 3))
            (short, few), (long, many) = results
            table.add(
                name,
                f"{short * 1e3:,.0f} → {long * 1e3:,.0f}",
                ratio(long / short),
                f"{few:,} → {many:,}",
                ratio(many / few),
            )
    return table


def run(settings: Settings) -> Iterator[Table]:
    for threads in settings.threads:
        yield time_training(settings, threads)
    yield time_nested_calls(settings)
    yield time_checkpoints(settings)
    yield time_pass(settings)
