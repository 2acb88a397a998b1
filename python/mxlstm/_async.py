"""Streams of frames through a session's model.

The callbacks run on Python's own threads, over native streams in manual style.
So no native thread ever needs the GIL, or meets an interpreter that has ended.
"""

import atexit
import math
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from ._errors import InvalidArgument, Stopped
from ._native import Channel, Library, Stages
from ._ports import Array
from ._session import InferenceSession

Feed = Mapping[str, Any]

#: A native call waits no longer than this, so that Ctrl-C and a stop are seen.
_SLICE_SECONDS = 0.05
_STOP_SECONDS = 10.0


def _slices(timeout: float | None, message: str) -> Iterator[float]:
    """Divides a timeout into short waits, and raises TimeoutError after them."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    while True:
        yield max(0.0, min(_SLICE_SECONDS, deadline - time.monotonic()))
        if time.monotonic() >= deadline:
            raise TimeoutError(message)


class Stream:
    """A stream in manual style, with resident state of its own.

    Iterating over it receives until it ends.
    """

    def __init__(self, channel: Channel, stopped: threading.Event) -> None:
        self._channel, self._stopped = channel, stopped
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        self._sent = self._received = 0
        self._closed = False

    def send(self, feed: Feed, timeout: float | None = None) -> None:
        """Copies a frame in, once the stream has room for it."""
        for seconds in _slices(timeout, "the stream is full"):
            with self._sending:
                self._check(running=True)
                if self._channel.send(feed, seconds):
                    self._sent += 1
                    return

    def finish(self) -> None:
        """Says that no more frames will be sent."""
        with self._sending:
            self._check(running=False)
            self._channel.finish()

    def receive(self, timeout: float | None = None) -> list[Array] | None:
        """Returns the next frame's outputs, or None if a finished stream has none."""
        for seconds in _slices(timeout, "no frame is ready"):
            with self._receiving:
                self._check(running=False)
                if (outputs := self._channel.receive(seconds)) is not False:
                    self._received += outputs is not None
                    return outputs
                self._check(running=self._received >= self._sent)
        raise AssertionError("the slices end in an exception")

    def close(self) -> None:
        """Drops the frames that are left, and frees the stream."""
        self._closed = True
        with self._sending, self._receiving:
            self._channel.close()

    def __iter__(self) -> Iterator[list[Array]]:
        return iter(self.receive, None)

    def _check(self, running: bool) -> None:
        if self._closed:
            raise Stopped("the stream is closed")
        if running and self._stopped.is_set():
            raise Stopped("the runtime is stopped")


class _Connection:
    """A stream in callback style. Its threads last from a start to a stop."""

    def __init__(
        self,
        channel: Channel,
        source: Callable[[], Feed | None],
        sink: Callable[[list[Array]], object],
    ) -> None:
        # A frame that the input function has given is sent even after a stop.
        self.stream = Stream(channel, stopped=threading.Event())
        self._source, self._sink = source, sink
        self._ended = False
        self._frames: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def produce(self, feeding: threading.Event) -> None:
        try:
            while feeding.is_set() and not self._ended:
                # It stays ended if either call raises.
                self._ended = True
                if (feed := self._source()) is not None:
                    self.stream.send(feed)
                    self._frames.put(True)
                    self._ended = self.stream._closed
        finally:
            self._frames.put(False)

    def consume(self) -> None:
        while self._frames.get():
            self._sink(self.stream.receive() or [])
        if self._ended:
            self.stream.close()


class AsyncRuntime:
    """Runs many streams of frames through a model, each in order.

    The stages of a model with a `device` work on consecutive frames at once. A
    stream holds `depth` frames, 8 per stage by default, before its producer has
    to wait. The streams are dealt among `replicas` copies of the stages' threads.
    """

    def __init__(
        self, session: InferenceSession, *, depth: int | None = None, replicas: int = 1
    ) -> None:
        if not isinstance(session._model, Library):
            raise InvalidArgument("this model streams only once `shapes` are given")
        if depth is not None and not 1 <= depth <= 65536:
            raise InvalidArgument(f"depth must be from 1 to 65536, not {depth}")
        if not 1 <= replicas <= 1024:
            raise InvalidArgument(f"replicas must be from 1 to 1024, not {replicas}")
        threads = session._options.get("threads") or 0
        self._stages: Stages | None = Stages(
            session._model, depth or 0, replicas, threads
        )
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()
        self._connections: list[_Connection] = []
        self._threads: list[threading.Thread] = []
        self._errors: list[BaseException] = []
        self._feeding, self._stopped = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        _runtimes.add(self)

    def open(self) -> Stream:
        """Adds a stream in manual style. It needs no `start`."""
        stream = Stream(self._open_channel(), self._stopped)
        self._streams.add(stream)
        return stream

    def connect(
        self,
        source: Callable[[], Feed | None],
        sink: Callable[[list[Array]], object],
    ) -> None:
        """Adds a stream in callback style.

        `source` returns each frame's inputs, and then None. `sink` is given each
        frame's outputs. Each has a thread to itself, and may block.
        """
        connection = _Connection(self._open_channel(), source, sink)
        self._streams.add(connection.stream)
        with self._lock:
            self._connections.append(connection)
            if self._feeding.is_set():
                self._launch(connection)

    def start(self) -> None:
        """Starts to call the sources. After a stop, they go on where they were."""
        if not self._feeding.is_set():
            self._join(_STOP_SECONDS)
        with self._lock:
            if self._feeding.is_set():
                return
            self._threads, self._errors = [], []
            self._connections = [c for c in self._connections if not c.stream._closed]
            self._stopped.clear()
            self._feeding.set()
            for connection in self._connections:
                self._launch(connection)

    def wait(self, timeout: float | None = None) -> None:
        """Waits until the connected streams have delivered all that they will.

        The first exception of a stage or a callback stops the others, and is
        raised here, once.
        """
        try:
            self._join(timeout)
        finally:
            errors, self._errors = self._errors, []
            if errors:
                raise errors[0]

    def stop(self, timeout: float | None = _STOP_SECONDS) -> None:
        """Takes no more frames, and waits for those that are in to be delivered.

        From a callback, it returns at once. If one is stuck, TimeoutError is raised.
        """
        self._feeding.clear()
        self._stopped.set()
        if threading.current_thread() not in self._threads:
            self.wait(timeout)

    def close(self) -> None:
        """Stops, closes the streams and ends the threads."""
        try:
            self.stop()
        finally:
            self._abandon()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._abandon()

    def _abandon(self) -> None:
        self._feeding.clear()
        self._stages = None
        for stream in list(self._streams):
            stream.close()

    def _open_channel(self) -> Channel:
        if self._stages is None:
            raise Stopped("the runtime is closed")
        return self._stages.open()

    def _launch(self, connection: _Connection) -> None:
        def run(work: Callable[[], None]) -> None:
            try:
                work()
            except BaseException as error:
                # What follows from closing a stream is no news.
                if not (isinstance(error, Stopped) and connection.stream._closed):
                    self._errors.append(error)
                    self._feeding.clear()
                if work == connection.consume:
                    connection.stream.close()

        for work in (lambda: connection.produce(self._feeding), connection.consume):
            thread = threading.Thread(target=run, args=[work], daemon=True)
            self._threads.append(thread)
            thread.start()

    def _join(self, timeout: float | None) -> None:
        if threading.current_thread() in self._threads:
            raise InvalidArgument("a callback cannot wait for its own runtime")
        failed_at = math.inf
        for seconds in _slices(timeout, "a stream or its callback is still running"):
            if running := self._find_running():
                running.join(seconds)
            if self._errors:
                failed_at = min(failed_at, time.monotonic())
            # A stuck callback must not hide another's failure for ever.
            if not self._find_running() or time.monotonic() > failed_at + _STOP_SECONDS:
                return

    def _find_running(self) -> threading.Thread | None:
        with self._lock:
            return next(filter(threading.Thread.is_alive, self._threads), None)


_runtimes: weakref.WeakSet[AsyncRuntime] = weakref.WeakSet()


@atexit.register
def _abandon_all() -> None:
    """Gets every thread out of native code before the interpreter ends."""
    for runtime in list(_runtimes):
        runtime._abandon()
