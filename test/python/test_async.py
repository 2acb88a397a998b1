"""The asynchronous runtime's Python interface."""

import itertools
import sys
import threading

import mxlstm
import numpy as np
import pytest
from session_models import parse
from support import run_command

# The running total of a table's entries. An index past 3 fails.
MODEL = parse(
    """g (int64[1] i, int64[1] total) => (int64[1] y, int64[1] next) {
        entry = Gather(table, i)  next = Add(total, entry)  y = Neg(next)
    }""",
    table=np.array([0, -1, -2, -3]),
).SerializeToString()


@pytest.fixture(scope="module", params=[None, "pipeline"])
def session(request):
    return mxlstm.InferenceSession(MODEL, state={"next": "total"}, device=request.param)


def frame(index=1):
    return {"i": np.array([index])}


def source_of(indexes):
    frames = map(frame, indexes)
    return lambda: next(frames, None)


def collect(results):
    return lambda outputs: results.append(outputs[0].item())


def test_streams_are_ordered_and_independent(session):
    results = {step: [] for step in (1, 2, 3)}
    with mxlstm.AsyncRuntime(session, replicas=2) as runtime:
        for step, totals in results.items():
            runtime.connect(source_of([step] * 300), collect(totals))
        runtime.start()
        runtime.wait()
    assert results == {s: list(range(s, 301 * s, s)) for s in results}


def test_stopping_loses_nothing(session):
    given, totals = itertools.count(), []

    def source():
        next(given)
        return frame()

    def sink(outputs):
        totals.append(outputs[0].item())
        if len(totals) % 50 == 0:
            runtime.stop()

    with mxlstm.AsyncRuntime(session) as runtime:
        runtime.connect(source, sink)
        for _ in range(3):
            runtime.start()
            runtime.wait()
    assert len(totals) >= 150
    assert totals == list(range(1, next(given) + 1))


def test_manual_style(session):
    with mxlstm.AsyncRuntime(session, depth=2) as runtime:
        stream = runtime.open()
        with pytest.raises(TimeoutError):
            stream.receive(timeout=0.01)
        with pytest.raises(mxlstm.InvalidArgument, match="input 'i'"):
            stream.send({"i": np.array([1, 2])})
        stream.send(frame())
        stream.send(frame())
        with pytest.raises(TimeoutError):
            stream.send(frame(), timeout=0)

        def send_rest():
            for _ in range(98):
                stream.send(frame())
            stream.finish()

        threading.Thread(target=send_rest).start()
        assert [outputs[0].item() for outputs in stream] == list(range(1, 101))

        waiting = runtime.open()
        threading.Timer(0.01, runtime.stop).start()
        with pytest.raises(mxlstm.Stopped):
            waiting.receive()


@pytest.mark.parametrize("culprit", ["stage", "source", "sink"])
def test_an_error_reaches_the_caller(session, culprit):
    totals = []

    def indexes():
        yield from [1] * 5
        if culprit == "source":
            raise KeyError("mine")
        yield from itertools.repeat(9 if culprit == "stage" else 1)

    def sink(outputs):
        if len(totals) == 5:
            raise KeyError("mine")
        totals.append(outputs[0].item())

    with mxlstm.AsyncRuntime(session) as runtime:
        runtime.connect(frame, lambda outputs: None)
        runtime.connect(source_of(indexes()), sink)
        runtime.start()
        error = (
            (mxlstm.ModelError, "frame 5") if culprit == "stage" else (KeyError, "mine")
        )
        with pytest.raises(error[0], match=error[1]):
            runtime.wait()
    assert totals == [1, 2, 3, 4, 5]


def test_a_stuck_callback_times_a_stop_out(session):
    entered, released = threading.Event(), threading.Event()
    with mxlstm.AsyncRuntime(session) as runtime:
        runtime.connect(frame, lambda outputs: (entered.set(), released.wait()))
        runtime.start()
        entered.wait()
        with pytest.raises(TimeoutError):
            runtime.stop(timeout=0.01)
        released.set()


def test_the_interpreter_exits_while_streams_run():
    script = f"""
import mxlstm, numpy
session = mxlstm.InferenceSession({MODEL!r}, state={{"next": "total"}})
runtime = mxlstm.AsyncRuntime(session)
runtime.connect(lambda: {{"i": numpy.array([1])}}, len)
runtime.start()
"""
    run_command(sys.executable, "-c", script, timeout=60)
