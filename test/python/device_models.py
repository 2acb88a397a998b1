"""Models and device files for the tests of partitioning and streaming."""

import json

import numpy as np
import onnxruntime
from session_models import normal, parse


def write_device(folder, **keys):
    path = folder / "chip.json"
    path.write_text(json.dumps({"version": 1, "name": "chip", "ops": ["*"], **keys}))
    return str(path)


def run_reference(model, feed):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)


def get_offloaded(session):
    """Returns the operators of each stage."""
    steps = session.get_partition()["steps"]
    return [step["operators"] for step in steps if "operators" in step]


def stack(layers, hidden=8, batch=1):
    """LSTM layers, whose h and c are interleaved in one tensor `state`."""
    lines, weights = [], {"last": np.array([3]), "axes": np.array([0, 3])}
    for i in range(layers):
        for j, name in enumerate("hc"):
            weights[f"{name}{i}b"] = np.array([i, j])
            weights[f"{name}{i}e"] = np.array([i + 1, j + 1])
            lines.append(f"{name}{i}s = Slice(state, {name}{i}b, {name}{i}e, axes)")
            lines.append(f"{name}{i} = Squeeze({name}{i}s, last)")
        for j, name in enumerate("wr"):
            weights[f"{name}{i}"] = normal(1, 4 * hidden, hidden, seed=2 * i + j) / 3
        lines += [
            f"y{i}, H{i}, C{i} = LSTM<hidden_size = {hidden}>"
            f'(x{i}, w{i}, r{i}, "", "", h{i}, c{i})',
            f"x{i + 1} = Squeeze(y{i}, one)",
            f"H{i}u = Unsqueeze(H{i}, last)",
            f"C{i}u = Unsqueeze(C{i}, last)",
            f"s{i} = Concat<axis = 3>(H{i}u, C{i}u)",
        ]
    state = f"float[{layers}, {batch}, {hidden}, 2]"
    graph = f"""stack (float[1, {batch}, {hidden}] x0, {state} state)
        => (float[1, {batch}, {hidden}] x{layers}, {state} next) {{
        {" ".join(lines)}
        next = Concat<axis = 0>({", ".join(f"s{i}" for i in range(layers))})
    }}"""
    return parse(graph, one=np.array([1]), **weights)


def run_stack(model, frames):
    """Returns each frame's output and the last state, from ONNX Runtime."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    sizes = [s if isinstance(s, int) else 1 for s in session.get_inputs()[1].shape]
    state, outputs = np.zeros(sizes, np.float32), []
    for frame in frames:
        output, state = session.run(None, {"x0": frame, "state": state})
        outputs.append(output)
    return outputs, state
