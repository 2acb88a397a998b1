"""The cache of compiled models, and progress while it fills."""

import io
import multiprocessing
import os
import signal
import time

import onnx
import onnxruntime
import pytest
from mxlstm import InferenceSession, _cache, _compiler, _tools
from session_models import assert_close, feed, parse, recurrent

MODEL = parse("g (float[N] x) => (float[N] y) { y = Neg(x) }").SerializeToString()
FORK = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MX_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "v1"


@pytest.fixture
def runs(monkeypatch):
    """Lists the tools that are run."""
    tools, run = [], _tools.run
    monkeypatch.setattr(_tools, "run", lambda t, *a: tools.append(t) or run(t, *a))
    return tools


def negate(**options):
    session = InferenceSession(MODEL, backend="loops", **options)
    assert session.run(None, {"x": [2]})[0] == -2


def fetch(key, make):
    return bytes(_cache.fetch([key], make).content)


def test_what_the_key_holds(runs, monkeypatch):
    negate()
    negate()
    assert len(runs) == 1
    negate(shapes={"x": [1]})
    monkeypatch.setattr(_tools, "identify", lambda: "another build")
    negate()
    monkeypatch.setattr(_compiler, "_identify_processor", lambda: "another processor")
    negate()
    assert len(runs) == 4


def test_external_data_is_in_the_key(tmp_path):
    path, graphs = tmp_path / "model.onnx", set()
    for seed in 0, 1:
        (tmp_path / "weights").unlink(missing_ok=True)
        external = {"location": "weights", "size_threshold": 0}
        onnx.save(recurrent(seed), path, save_as_external_data=True, **external)
        graphs.add(path.read_bytes())
        expected = onnxruntime.InferenceSession(path).run(None, feed())
        assert_close(
            InferenceSession(path, backend="loops").run(None, feed()), expected
        )
    assert len(graphs) == 1


@pytest.mark.parametrize("damage", [lambda b: b[:5000], lambda b: b"", bytes.swapcase])
def test_a_damaged_entry_is_replaced(folder, damage):
    content = b"library" * 1000
    fetch("key", lambda: content)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert fetch("key", lambda: content) == content


def test_concurrent_writers_compile_once(tmp_path):
    def make():
        (tmp_path / f"{os.getpid()}.made").touch()
        time.sleep(0.2)
        return b"content"

    writers = [FORK.Process(target=fetch, args=("key", make)) for _ in range(4)]
    for step in "start", "join":
        for writer in writers:
            getattr(writer, step)()
    assert [writer.exitcode for writer in writers] == [0] * 4
    assert len(list(tmp_path.glob("*.made"))) == 1


def test_a_killed_writer_leaves_no_entry_and_no_lock():
    def die_before_renaming():
        _cache.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        fetch("key", lambda: b"lost")

    writer = FORK.Process(target=die_before_renaming)
    writer.start()
    writer.join()
    assert writer.exitcode == -signal.SIGKILL
    assert fetch("key", lambda: b"fresh") == b"fresh"


def test_the_least_recently_used_entry_goes(monkeypatch):
    monkeypatch.setenv("MX_CACHE_MEGABYTES", "1")
    large = bytes(400_000)
    for key in "abac":
        fetch(key, lambda: large)
        time.sleep(0.02)
    assert [fetch(key, lambda: b"new") == large for key in "abc"] == [True, False, True]


def test_works_without_a_folder_to_write_to(folder):
    folder.parent.touch()
    with pytest.warns(UserWarning, match="MX_CACHE_DIR"):
        negate()


def test_an_entry_that_is_pruned_before_it_is_loaded(monkeypatch):
    def fetch_and_prune(*arguments, fetch=_cache.fetch):
        entry = fetch(*arguments)
        entry.path.unlink()
        return entry

    monkeypatch.setattr(_cache, "fetch", fetch_and_prune)
    negate()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(_tools, "_PROGRESS_SECONDS", 0.001)
    negate()
    assert ("Compiling model.onnx" in stream.getvalue()) == terminal
