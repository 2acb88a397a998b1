"""Each contender through its Python interface, at its best settings."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import mxlstm
import numpy as np
from mxlstm._options import Options

from .harness import TOLERANCE, Array, Call, Settings, WrongOutput, check
from .workloads import Recurrent

#: Each peer's package and name.
PEERS = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "torch": "PyTorch"}

Model = bytes | Path
Feeds = dict[str, Array]


def load_mx(
    settings: Settings, model: Model, feeds: Feeds, **options: Unpack[Options]
) -> Call:
    options["flags"] = [*settings.flags, *(options.get("flags") or [])]
    return partial(mxlstm.InferenceSession(model, **options).run, None, feeds)


def load_onnxruntime(model: Model, feeds: Feeds, threads: int) -> Call:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return partial(session.run, names, feeds)


def load_openvino(
    model: Model, feeds: Feeds, threads: int, precision: str = "f32"
) -> Call:
    """Fixes the shapes, and shares the inputs and outputs instead of copying."""
    # Without this package OpenVINO reports nothing over the network.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape({name: list(value.shape) for name, value in feeds.items()})
    configuration = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,
    }
    request = core.compile_model(graph, "CPU", configuration).create_infer_request()
    for name, value in feeds.items():
        request.set_tensor(name, openvino.Tensor(value, shared_memory=value.ndim > 0))
    return lambda: request.infer(share_outputs=True).to_tuple()


def to_torch(shape: Recurrent) -> Any:
    """Returns the `torch.nn` module that has the same weights."""
    import torch

    module = getattr(torch.nn, shape.kind)(
        shape.inputs, shape.hidden, shape.layers, bidirectional=shape.directions == 2
    )
    # Where ONNX keeps each of PyTorch's gates.
    order = [0, 2, 3, 1] if shape.kind == "LSTM" else [1, 0, 2]
    arrays = [
        array
        for layer in shape.weights
        for w, r, b in zip(*layer)
        for array in (w, r, *np.split(b, 2))
    ]
    for parameter, array in zip(module.parameters(), arrays, strict=True):
        gates = np.split(array, len(order))
        parameter.data = torch.from_numpy(np.concatenate([gates[i] for i in order]))
    return module


def load_torch(shape: Recurrent, threads: int) -> Call:
    import torch

    torch.set_num_threads(threads)
    module = to_torch(shape).eval().requires_grad_(False)
    x = torch.from_numpy(shape.feeds["X"])

    def run() -> list[Any]:
        with torch.inference_mode():
            return [module(x)[0]]

    return run


def load_peers(
    settings: Settings,
    name: str,
    model: Model,
    feeds: Feeds,
    expected: Sequence[Array],
    threads: int,
    tolerance: float = TOLERANCE,
) -> tuple[dict[str, Call], list[str]]:
    """Returns the peers that run an ONNX file rightly, and a note on each other."""
    calls, notes = {}, []
    loaders: dict[str, Any] = {
        "onnxruntime": load_onnxruntime,
        "openvino": load_openvino,
    }
    for peer in (peer for peer in settings.peers if peer in loaders):
        try:
            call = loaders[peer](model, feeds, threads)
            check(f"{PEERS[peer]} on {name}", call(), expected, tolerance)
        except WrongOutput as error:
            notes.append(f"{error}, so it is not timed.")
        except RuntimeError:
            notes.append(f"{PEERS[peer]} cannot run {name}.")
        else:
            calls[peer] = call
    return calls, notes


def run_reference(shape: Recurrent) -> list[Array]:
    return list(load_onnxruntime(shape.to_onnx(), shape.feeds, 1)())


def load_all_peers(
    settings: Settings, shape: Recurrent, expected: Sequence[Array], threads: int
) -> tuple[dict[str, Call], list[str]]:
    """As `load_peers`, with PyTorch too."""
    calls, notes = load_peers(
        settings, shape.name, shape.to_onnx(), shape.feeds, expected, threads
    )
    if "torch" in settings.peers:
        calls["torch"] = load_torch(shape, threads)
        joined = expected[0].transpose(0, 2, 1, 3).reshape(shape.steps, shape.batch, -1)
        check(f"PyTorch on {shape.name}", calls["torch"](), [joined])
    return calls, notes


def speed_up(times: dict[str, float], ours: str = "mx") -> float | None:
    """Returns how many times as fast as its fastest peer mx is."""
    peers = [seconds for name, seconds in times.items() if name in PEERS]
    return min(peers) / times[ours] if peers else None
