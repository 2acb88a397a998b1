"""Checks chunks and batches of random graphs against ONNX Runtime on the whole."""

import re
import sys
import warnings

import mxlstm
import numpy as np
import random_graphs
from causal_layers import LAYERS
from graph_builder import Builder, Value, describe, open_oracle
from graph_layers import WIDTHS


def assert_close(got, want, where):
    bound = random_graphs.TOLERANCE * np.abs(want).max(initial=1)
    np.testing.assert_allclose(got, want, 0, bound, err_msg=where, strict=True)


def run_in_chunks(session, feed, axes):
    """Returns the whole outputs, given the time axis of each port that has one."""
    sizes = {
        p.name: p.shape[axes[p.name]] for p in session.get_inputs() if p.name in axes
    }

    def cut(call):
        return feed | {
            name: np.split(feed[name], [call * size, (call + 1) * size], axes[name])[1]
            for name, size in sizes.items()
        }

    calls = min(feed[name].shape[axes[name]] // size for name, size in sizes.items())
    pieces = [session.run(None, cut(call)) for call in range(calls)]
    pieces.append(session.flush(cut(calls)))
    return join(session, pieces, axes)


def join(session, pieces, axes):
    delays, outputs = session.get_delays(), []
    for port, parts in zip(session.get_outputs(), zip(*pieces), strict=True):
        if port.name not in delays:
            outputs.append(parts[-1])
            continue
        axis = axes[port.name]
        whole = np.concatenate(parts, axis)
        outputs.append(np.split(whole, [delays[port.name]], axis)[1])
    return outputs


def generate_causal(seed):
    b = Builder(seed)
    lengths = [b.between(1, 12) if b.chance(0.3) else b.between(30, 90)]
    lengths += [b.between(100, 300), 576]
    shape = [b.pick(1, 1, 1, 2), b.pick(*WIDTHS)]
    arrays = [b.random.normal(size=[*shape, n]).astype(np.float32) for n in lengths]
    b.values.append(x := Value("x", arrays))
    weights = np.array([weight for _, weight in LAYERS])
    size = b.between(2, 7)
    while len(b.values) < size:
        layer, _ = LAYERS[b.random.choice(len(LAYERS), p=weights / sum(weights))]
        b.add(layer, b.values[-1] if b.chance(0.85) else b.pick(*b.values))
    results = [v for v in b.values[1:] if v is b.values[-1] or b.chance(0.25)]
    return b, b.make_model([x.describe()], [describe(v.name) for v in results]), results


def check_chunks(seed):
    """Streams one causal graph with the least chunk, and with a multiple of it."""
    b, model, results = generate_causal(seed)

    def open_session(chunk, **options):
        file = model.SerializeToString()
        return mxlstm.InferenceSession(file, stream={"x": (2, chunk)}, **options)

    try:
        least, first = 1, open_session(1)
    except mxlstm.CompileError as error:
        if not (hint := re.search(r"the least that does is x:2=(\d+)", str(error))):
            raise
        least, first = int(hint[1]), open_session(int(hint[1]))
    options = b.pick(
        {}, {}, {"threads": 2}, {"batch_streams": True}, {"device": "pipeline"}
    )
    second = open_session(least * b.pick(2, 3, 7, 16, 40), **options)

    axes = dict.fromkeys(["x", *(value.name for value in results)], 2)
    # With strides, such padding in front depends on how the sequence ends.
    needs_whole_chunks = b"SAME_" in model.SerializeToString()
    for session in first, second:
        for run, x in enumerate(b.values[0].arrays):
            if needs_whole_chunks and x.shape[2] % least:
                continue
            outputs = run_in_chunks(session, {"x": x}, axes)
            for got, value in zip(outputs, results, strict=True):
                where = f"{value.name} in run {run}, with {session._flags}"
                assert_close(got, value.arrays[run], where)


def check_batch(seed):
    """Advances three streams of any graph, of which the last joins late."""
    model, feeds, states, options = random_graphs.generate(seed)
    options |= {"device": None, "batch_streams": True}
    try:
        session = mxlstm.InferenceSession(model.SerializeToString(), **options)
    except mxlstm.CompileError as error:
        if re.search("a size depends on the values|the rank of .* varies", str(error)):
            return
        raise
    oracle, names = open_oracle(model), [port.name for port in model.graph.output]
    fresh = {name: np.zeros(shape, np.float32) for (_, name), shape in states.items()}
    with warnings.catch_warnings(action="ignore"):
        streams = [session.new_stream() for _ in range(3)]
    carried = [fresh] * 3
    for run, feed in enumerate(feeds):
        # Other data could sit on a step of the graph, so the others get a NaN or x.
        members = [0, 1, 2] if run else [0, 1]
        frames = [
            feed["x"] * (np.nan if m == 1 and not seed % 2 else 1) for m in members
        ]
        outputs = session.run_streams(
            [streams[m] for m in members], None, {"x": np.stack(frames)}
        )
        for member in [m for m in members if m != 1 or seed % 2]:
            expected = dict(zip(names, oracle.run(None, feed | carried[member])))
            carried[member] = {name: expected.pop(output) for output, name in states}
            for (name, want), got in zip(expected.items(), outputs, strict=True):
                assert_close(got[member], want, f"{name} of stream {member}, run {run}")


def check(seed):
    (check_batch if seed % 3 == 2 else check_chunks)(seed)


if __name__ == "__main__":
    arguments = random_graphs.make_parser(__doc__).parse_args()
    sys.exit(random_graphs.check_all(check, arguments))
