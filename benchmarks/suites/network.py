"""A training step of convolutions and a GRU, beside PyTorch."""

from collections.abc import Iterator
from functools import partial

import mxlstm
import numpy as np

from ..harness import (
    Call,
    Settings,
    Table,
    check_gradients,
    count_threads,
    microseconds,
    ratio,
    time_calls,
)

#: The batch, the input's channels and length, and the width of the layers.
SIZES = [(16, 40, 200, 64), (4, 80, 400, 128)]


def time_step(settings: Settings, size: tuple[int, ...], threads: int) -> list[float]:
    # These import PyTorch, which the other suites may do without.
    import torch

    from ..blocks import Block, Recogniser

    torch.set_num_threads(threads)
    block = Block("", partial(Recogniser, size[1], size[3]), size[:3], 0)
    (file, feeds), network = block.export(), block.build()
    session = mxlstm.InferenceSession(
        file,
        mode="adjoint",
        wrt=["layers.*", "onnx::GRU*"],
        shapes={"x": size[:3]},
        threads=threads,
        flags=settings.flags,
    )
    x, parameters = torch.from_numpy(feeds["x"]), dict(network.named_parameters())
    seed = torch.randn_like(network(x))
    weights = session.get_defaults()
    seeded = feeds | weights | {session.get_inputs()[-1].name: seed.numpy()}
    calls: dict[str, Call] = {
        "mx": partial(session.run, None, seeded),
        "torch": lambda: torch.autograd.grad(network(x), [*parameters.values()], seed),
    }

    # ONNX swaps the first two gates, and joins the biases.
    expected = dict(zip(parameters, calls["torch"]()))
    w, r, *b = (
        torch.cat([gradient.chunk(3)[gate] for gate in (1, 0, 2)])[None]
        for name, gradient in expected.items()
        if name.startswith("gru.")
    )
    gru = iter([w, r, torch.cat(b, 1)])
    wanted = [expected[name] if name in expected else next(gru) for name in weights]
    check_gradients("mx's adjoint", calls["mx"]()[1:], list(map(np.asarray, wanted)))
    return list(time_calls(calls, settings.seconds).values())


def run(settings: Settings) -> Iterator[Table]:
    for threads in settings.threads if "torch" in settings.peers else []:
        table = Table(
            "Two convolutions and a GRU, with all weight gradients,"
            f" {count_threads(threads)} (µs)",
            ["N,I,T,H", "Adjoint", "PyTorch", "Speed-up"],
        )
        gains = []
        for size in SIZES:
            if settings.selects(name := ",".join(map(str, size))):
                ours, theirs = time_step(settings, size, threads)
                gains.append(theirs / ours)
                table.add(name, *map(microseconds, (ours, theirs)), ratio(gains[-1]))
        table.at_least("Least speed-up over PyTorch", gains, 1.5)
        yield table
