"""Processes and file systems that are not at their most obliging."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time

import mxlstm
import numpy as np
import onnx
import pytest
from session_models import parse
from support import run_command

X = np.ones((64, 512), np.float32)
W = np.float32(np.random.default_rng(0).normal(size=(512, 512)) / 30)
FORK = multiprocessing.get_context("fork")

needs_mounts = pytest.mark.skipif(
    subprocess.run("unshare -Urm true", shell=True, capture_output=True).returncode
    != 0,
    reason="this process may not have mounts of its own",
)
needs_two_processors = pytest.mark.skipif(
    len(os.sched_getaffinity(0)) < 2, reason="there is one processor"
)

#: What each script starts with.
PRELUDE = """
import os, pickle, signal, threading, time, mxlstm, numpy as np
def check(session):
    (y,) = session.run(None, {"x": np.ones((64, 512), np.float32)})
    np.testing.assert_allclose(y, np.load("y.npy"), atol=1e-4)
    return session
def list_threads():
    return set(map(int, os.listdir("/proc/self/task")))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has a product of 1 MB as a model and as a library, and its result."""
    folder = tmp_path_factory.mktemp("hosts")
    model = parse("g (float[64, 512] x) => (float[64, 512] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    onnx.save(model, folder / "m.onnx")
    mxlstm.compile(folder / "m.onnx", folder / "m.so", threads=2)
    np.save(folder / "y.npy", X @ W)
    return folder


def run(folder, script, mounts=None):
    command = [sys.executable, "-c", PRELUDE + "if True:" + script]
    if mounts:
        command = ["unshare", "-Urm", "sh", "-ec", mounts + '; "$@"', "sh", *command]
    return run_command(*command, cwd=folder, timeout=120)


@needs_mounts
def test_a_library_needs_nowhere_to_write(folder):
    mounts = """mkdir -p none; mount -t tmpfs -o ro tmpfs none
        export MX_CACHE_DIR=$PWD/none"""
    script = """
        import tempfile
        tempfile.tempdir = "none"
        check(pickle.loads(pickle.dumps(check(mxlstm.InferenceSession("m.so")))))
    """
    run(folder, script, mounts)


@needs_mounts
@pytest.mark.parametrize(("option", "warns"), [("size=64k", True), ("noexec", False)])
def test_a_cache_that_cannot_serve(folder, option, warns):
    mounts = f"""mkdir -p cache; mount -t tmpfs -o {option} tmpfs cache
        export MX_CACHE_DIR=$PWD/cache"""
    done = run(folder, ' check(mxlstm.InferenceSession("m.onnx"))', mounts)
    assert ("No space left" in done.stderr) == warns


def test_sessions_hold_no_descriptors(folder):
    script = """
        before = os.listdir("/proc/self/fd")
        models = ["m.so", "m.onnx", open("m.so", "rb").read()]
        sessions = [check(mxlstm.InferenceSession(model)) for model in models]
        assert os.listdir("/proc/self/fd") == before
    """
    run(folder, script)


def test_libraries_from_memory_stay_apart(tmp_path):
    sessions = []
    for op in ("Neg", "Abs", "Sign"):
        model = parse(f"g (float[2] x) => (float[2] y) {{ y = {op}(x) }}")
        mxlstm.compile(model.SerializeToString(), tmp_path / "m.so")
        sessions.append(mxlstm.InferenceSession((tmp_path / "m.so").read_bytes()))
    results = [session.run(None, {"x": [2, -3]})[0].tolist() for session in sessions]
    assert results == [[-2, 3], [2, 3], [1, -1]]


def test_compiles_and_fails_with_sigchld_ignored(folder):
    script = """
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        mxlstm.compile("m.onnx", "again.so")
        check(mxlstm.InferenceSession("again.so"))
        try:
            mxlstm.compile("m.onnx", "again.so", shapes={"z": [1]})
        except mxlstm.CompileError as error:
            print(error)
    """
    assert "names 'z'" in run(folder, script).stdout


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_has_the_state_that_another_thread_was_changing():
    model = parse("""g (float[64, 512] h) => (float[64, 512] next) {
        product = MatMul(h, w)
        one = Constant <value = float {1}> ()
        next = Add(product, one) }""")
    model.graph.initializer.append(
        onnx.numpy_helper.from_array(np.eye(512, dtype="f"), "w")
    )
    session = mxlstm.InferenceSession(model.SerializeToString(), state={"next": "h"})
    session.run(None, {})
    done = threading.Event()

    def keep_running():
        while not done.is_set():
            session.run(None, {})

    def step():
        before = session.get_state()["h"]
        session.run(None, {})
        assert np.all(session.get_state()["h"] == before.flat[0] + 1)

    threading.Thread(target=keep_running).start()
    try:
        for _ in range(8):
            time.sleep(0.005)
            (child := FORK.Process(target=step)).start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        done.set()


@needs_two_processors
def test_dnnl_after_a_fork_and_beside_the_hosts_openmp(folder):
    script = """
        import ctypes
        session = check(mxlstm.InferenceSession("m.onnx", device="dnnl", threads=2))
        assert "libdnnl" in open("/proc/self/maps").read()
        tiny, halves = 5e-324 * 8, []
        Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        task = Task(lambda _: halves.append(tiny / 2))
        if not (child := os.fork()):
            signal.alarm(60)
            check(session)
            del session
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(task, None, 2, 0)
        assert halves == [tiny / 2] * 2
    """
    run(folder, script)


@needs_two_processors
def test_a_pinned_thread_has_workers_elsewhere(folder):
    script = """
        session, everywhere = mxlstm.InferenceSession("m.so"), os.sched_getaffinity(0)
        before = list_threads()
        def call():
            os.sched_setaffinity(0, [min(everywhere)])
            before.add(threading.get_native_id())
            check(session)
        (thread := threading.Thread(target=call)).start()
        thread.join()
        (worker,) = list_threads() - before
        while os.sched_getaffinity(worker) != everywhere:
            time.sleep(0.01)
    """
    run(folder, script)


@needs_two_processors
def test_workers_come_once_the_process_is_unpinned(folder):
    script = """
        session, everywhere = mxlstm.InferenceSession("m.so"), os.sched_getaffinity(0)
        before = list_threads()
        os.sched_setaffinity(0, [min(everywhere)])
        assert check(session) and list_threads() == before
        os.sched_setaffinity(0, everywhere)
        time.sleep(0.2)
        assert check(session) and len(list_threads() - before) == 1
    """
    run(folder, script)


@needs_mounts
@needs_two_processors
@pytest.mark.parametrize(
    ("files", "workers"),
    [
        ({"cpu.max": "100000 100000"}, 0),
        ({"cpu.max": "200000 100000"}, 1),
        ({"cpu.max": "max 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000}, 0),
        ({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 1),
    ],
)
def test_a_quota_limits_the_workers(folder, files, workers):
    """The quota is a mock: files that only this process sees."""
    mounts = ["mount -t tmpfs tmpfs /sys/fs/cgroup", "mkdir /sys/fs/cgroup/cpu"]
    mounts += [f"echo {text} >/sys/fs/cgroup/{name}" for name, text in files.items()]
    script = """
        before = list_threads()
        session = check(mxlstm.InferenceSession("m.so"))
        print(len(list_threads() - before))
    """
    assert run(folder, script, "; ".join(mounts)).stdout == f"{workers}\n"
