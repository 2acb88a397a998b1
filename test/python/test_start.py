"""A compilation is repeatable, shows its progress, and can be interrupted."""

import os
import pty
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import mxlstm
import numpy as np
import onnx
import onnxruntime
import pytest
from mxlstm import _tools
from session_models import assert_close, normal, parse
from support import TOOLS, run_tool

from benchmarks.suites.compilation import make_unrolled


def make_network(layers):
    """Convolutions of an image of any size. No two kernels are the same."""
    nodes = " ".join(
        f"c{n} = Conv<pads = [1, 1, 1, 1]>(x{n}, w{n}) x{n + 1} = Tanh(c{n})"
        for n in range(layers)
    )
    graph = f"g (float[N, 3, H, W] x0) => (float[N, C, H, W] x{layers}) {{ {nodes} }}"
    weights = {f"w{n}": normal(n + 4, n + 3, 3, 3) / 8 for n in range(layers)}
    return parse(graph, **weights)


def test_the_number_of_cores_changes_no_bit(tmp_path):
    onnx.save(make_network(5), source := tmp_path / "m.onnx")
    libraries = set()
    for flags in [], [], ["--mlir-disable-threading"]:
        run_tool("mx-compile", source, "-o", tmp_path / "m.so", *flags)
        libraries.add((tmp_path / "m.so").read_bytes())
    assert len(libraries) == 1


@pytest.mark.parametrize("threads", [1, 2])
def test_three_heights_cover_every_width(threads):
    model = make_network(1).SerializeToString()
    session = mxlstm.InferenceSession(model, threads=threads)
    oracle = onnxruntime.InferenceSession(model)
    for width in [*range(1, 27), 301]:
        feed = {"x0": normal(1, 3, 90, width)}
        assert_close(session.run(None, feed), oracle.run(None, feed))


def test_an_unrolled_cell_becomes_a_loop():
    few, many = (mxlstm.InferenceSession(make_unrolled(n)) for n in (30, 60))
    counts = [s.get_ir("optimized").count("linalg.generic") for s in (few, many)]
    assert counts[1] < 1.5 * counts[0]
    state = np.zeros((1, 1, 64), np.float32)
    feed = {"x": normal(8, 1, 32) / 8, "h": state, "c": state}
    short = make_unrolled(8)
    (y,) = mxlstm.InferenceSession(short).run(None, feed)
    (expected,) = onnxruntime.InferenceSession(short).run(None, feed)
    np.testing.assert_allclose(y, expected, atol=1e-4)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_progress_and_an_interrupt(tmp_path, interrupt):
    onnx.save(make_network(150), source := tmp_path / "m.onnx")
    (scratch := tmp_path / "scratch").mkdir()
    screen, terminal = pty.openpty()
    command = [TOOLS / "mx-compile", source, "-o", scratch / "m.so"]
    with subprocess.Popen(command, stderr=terminal, env={"TMPDIR": scratch}) as tool:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while b"%" not in shown:
                shown += os.read(screen, 4096)
        assert b" s: generating code, " in shown and list(scratch.iterdir())
        tool.send_signal(interrupt)
    os.close(screen)
    assert tool.returncode == -interrupt and not list(scratch.iterdir())


def test_a_copy_of_the_compiler_shares_its_cache(tmp_path, monkeypatch):
    before = _tools.identify()
    for name in "bin/mx-compile", "lib/libMx.so":
        (tmp_path / name).parent.mkdir()
        shutil.copy(_tools.TOOLCHAIN / name, tmp_path / name)
        os.utime(tmp_path / name, (time.time(), 0))
    (tmp_path / "lib/mx").symlink_to(_tools.TOOLCHAIN / "lib/mx")
    monkeypatch.setattr(_tools, "TOOLCHAIN", tmp_path)
    assert _tools.identify() == before
    shutil.copy(TOOLS / "mx-run", tmp_path / "bin/mx-compile")
    assert _tools.identify() != before
