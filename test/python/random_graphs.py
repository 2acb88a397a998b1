"""Checks seeded random graphs against ONNX Runtime. `make test-graphs` runs this."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import machines
import mxlstm
import numpy as np
import onnx
from graph_builder import Builder, Value, describe, open_oracle
from graph_layers import LAYERS, WIDTHS
from mxlstm._options import to_flags

# Relative to the largest element of an output, or to 1.
TOLERANCE = 1e-4


class Sample(NamedTuple):
    model: onnx.ModelProto
    feeds: list
    # The shapes of the states, by the pairs of their outputs and inputs.
    states: dict
    options: dict


def draw_input(b):
    """Returns a sequence or an image. Its eighths are exact, and often tie."""
    shapes = np.tile(
        b.pick(
            [b.pick(1, 1, 2, 3), b.pick(*WIDTHS), b.between(1, 200)],
            [b.pick(1, 1, 2, 3), b.pick(*WIDTHS), b.between(1, 20), b.between(1, 50)],
            [b.between(1, 40), b.between(1, 9), b.pick(*WIDTHS)],
            [b.between(1, 9), b.between(1, 300)],
        ),
        (3, 1),
    )
    for axis in range(shapes.shape[1]):
        if b.chance(0.08 if axis == 1 else 0.35):
            least = 0 if b.chance(0.15) else 1
            shapes[1:, axis] = b.between(1, 2 * shapes[0, axis]), b.between(least, 7)
    arrays = [np.round(b.random.normal(0, 8, shape)) / 8 for shape in shapes]
    return Value("x", [array.astype(np.float32) for array in arrays], is_exact=True)


def generate(seed):
    b = Builder(seed)
    b.values.append(x := draw_input(b))
    weights = np.array([weight for _, weight, _ in LAYERS])
    size = b.between(2, 7)
    while len(b.values) < size:
        layer, _, is_exact = LAYERS[
            b.random.choice(len(LAYERS), p=weights / sum(weights))
        ]
        b.add(layer, b.values[-1] if b.chance(0.85) else b.pick(*b.values), is_exact)

    results = [v.name for v in b.values[1:] if v is b.values[-1] or b.chance(0.25)]
    results += [output for output, _ in b.states]
    ports = [value.describe() for value in [x, *(state for _, state in b.states)]]
    return Sample(
        b.make_model(ports, [describe(name) for name in results]),
        [{"x": array} for array in x.arrays],
        {(output, state.name): state.shape for output, state in b.states},
        {
            "threads": b.pick(1, 1, 2),
            "device": b.pick(*[None] * 10, "pipeline", "mx3"),
            "state": {output: state.name for output, state in b.states},
            "flags": b.pick([], [f"--strip-width={b.between(1, 30)}"]),
        },
    )


def run_model(model, feeds, options, machine):
    file = model.SerializeToString()
    if not machine:
        session = mxlstm.InferenceSession(file, **options)
        return [session.run(None, feed) for feed in feeds]
    machine = machines.MACHINES[machine]
    threads = options["threads"] if machine.has_threads else 1
    flags = to_flags(options | {"threads": threads, "device": None})
    with tempfile.TemporaryDirectory() as folder:
        return machines.compute(machine, Path(folder), file, feeds, *flags)


def check(seed, machine=None):
    """Raises an error unless mx agrees with ONNX Runtime on the graph of a seed."""
    model, feeds, states, options = generate(seed)
    oracle = open_oracle(model)
    results = run_model(model, feeds, options, machine)
    carried = {name: np.zeros(shape, np.float32) for (_, name), shape in states.items()}
    names = [port.name for port in model.graph.output]
    for run, feed in enumerate(feeds):
        expected = dict(zip(names, oracle.run(None, feed | carried)))
        carried = {name: expected.pop(output) for output, name in states}
        for (name, want), got in zip(expected.items(), results[run], strict=True):
            bound = TOLERANCE * np.abs(want).max(initial=1)
            where = f"{name} in run {run}, with {options}"
            np.testing.assert_allclose(got, want, 0, bound, err_msg=where, strict=True)


def find_fault(check, seed):
    with tempfile.TemporaryDirectory() as os.environ["MX_CACHE_DIR"]:
        try:
            check(seed)
        except (AssertionError, mxlstm.Error) as error:
            return str(error)


def find_fault_apart(check, seed):
    """Runs in a process of its own, which a fault may end."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        result = pool.submit(find_fault, check, seed)
        return str(result.exception()) if result.exception() else result.result()


def make_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    return parser


def check_all(check, arguments):
    seeds, failed = range(arguments.first, arguments.first + arguments.count), 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        faults = pool.map(partial(find_fault_apart, check), seeds)
        for seed, fault in zip(seeds, faults):
            if fault is not None:
                failed += 1
                print(f"seed {seed}: {fault.strip()}\n", flush=True)
            if (seed + 1) % 100 == 0:
                print(f"up to seed {seed}, {failed} failed", flush=True)
    print(f"{len(seeds) - failed} of {len(seeds)} graphs match")
    return int(failed > 0)


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--save", help="write the first seed's model to this file")
    parser.add_argument("--machine", choices=machines.MACHINES)
    arguments = parser.parse_args()
    if arguments.save:
        return onnx.save(generate(arguments.first).model, arguments.save)
    return check_all(partial(check, machine=arguments.machine), arguments)


if __name__ == "__main__":
    sys.exit(main())
