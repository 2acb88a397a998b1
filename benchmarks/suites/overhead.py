"""What a call from Python costs, on models that do almost nothing."""

from collections.abc import Iterator
from functools import partial

import mxlstm
import numpy as np
import onnx.parser
import onnxruntime

from ..harness import Settings, Table, check, ratio, time_calls


def _make_model(count: int) -> bytes:
    """Negates each of `count` inputs of one element."""
    inputs, outputs = (
        ", ".join(f"float[1] {letter}{i}" for i in range(count)) for letter in "xy"
    )
    nodes = "\n".join(f"y{i} = Neg(x{i})" for i in range(count))
    header = '<ir_version: 9, opset_import: ["" : 18]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{{nodes}}}")
    return bytes(model.SerializeToString())


def run(settings: Settings) -> Iterator[Table]:
    table = Table("A call from Python, in µs", ["Model", "mx", "ONNX Runtime", "Ratio"])
    costs = []
    for count in 1, 4, 8:
        name = f"Overhead: {count} in, {count} out"
        if not settings.selects(name):
            continue
        model = _make_model(count)
        feed = {f"x{i}": np.full(1, i, np.float32) for i in range(count)}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        calls = {
            "mx": partial(
                mxlstm.InferenceSession(model, flags=settings.flags).run, None, feed
            ),
            "peer": partial(
                onnxruntime.InferenceSession(model, options).run, None, feed
            ),
        }
        check(name, calls["mx"](), calls["peer"]())
        times = time_calls(calls, settings.seconds)
        ours, peer = times["mx"] * 1e6, times["peer"] * 1e6
        costs.append(ours)
        table.add(name, f"{ours:.2f}", f"{peer:.2f}", ratio(peer / ours))
    table.at_most("Slowest call", costs, 2)
    yield table
