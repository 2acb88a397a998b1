"""What release 1 stored, and programs written against it, keep working.

That release wrote the files in Inputs/release-1, which must never change. Its model
is a GRU with the state `h`. Both saved states are from after one call on `X`.
"""

import json
import pickle
import platform
import shutil
import sys
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import pytest
from layers import run_onnxruntime
from support import ROOT, run_command, run_tool

RELEASE = Path(__file__).parent / "Inputs" / "release-1"
MODEL = RELEASE / "model.onnx"
X = (np.arange(18, dtype=np.float32) / 8 - 1).reshape(3, 2, 3)
ZEROS = np.zeros((1, 2, 9), np.float32)
FIRST, STATE = run_onnxruntime(MODEL, {"x": X, "h": ZEROS})
SECOND, _ = run_onnxruntime(MODEL, {"x": X, "h": STATE})

is_x86 = platform.machine() == "x86_64"
needs_x86 = pytest.mark.skipif(not is_x86, reason="the library is for x86-64")


def assert_close(got, want):
    np.testing.assert_allclose(np.ravel(got), np.ravel(want), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("imported.mlir", {}),
        ("lowered.mlir", {}),
        ("optimized.mlir", {}),
        ("kernels.mlir", {}),
        pytest.param("model.so", {}, marks=needs_x86),
        ("model.onnx", {"state": {"next": "h"}, "device": RELEASE / "device.json"}),
    ],
)
def test_stored_models(name, options, capfd):
    session = mxlstm.InferenceSession(RELEASE / name, **options)
    for expected in [FIRST, SECOND]:
        assert_close(session.run(None, {"x": X}), expected)
    assert not capfd.readouterr().err


def test_a_stored_partition():
    assert "dataflow.stage" in run_tool("mx-opt", RELEASE / "partitioned.mlir").stdout


def test_a_stored_derivative():
    session = mxlstm.InferenceSession(RELEASE / "differentiated.mlir")
    (slope,) = session.run(["d_y"], {"x": X, "h": ZEROS, "d_x": np.ones_like(X)})
    ahead, behind = (
        run_onnxruntime(MODEL, {"x": X + d, "h": ZEROS})[0] for d in [0.01, -0.01]
    )
    np.testing.assert_allclose(slope, (ahead - behind) / 0.02, atol=1e-4)


def test_a_pickled_session():
    session = pickle.loads((RELEASE / "session.pickle").read_bytes())
    assert_close(session.run(None, {"x": X}), SECOND)


@pytest.mark.parametrize("header", ["stored", "new"])
@pytest.mark.parametrize("lists_inputs", [False, True])
def test_a_c_program_restores_a_saved_state(header, lists_inputs, tmp_path):
    model = onnx.load(MODEL)
    if lists_inputs:  # The release gave this no port, and so the program omits it.
        model.graph.input.append(onnx.helper.make_tensor_value_info("head", 1, [9, 2]))
    library, program = tmp_path / "model.so", tmp_path / "program"
    mxlstm.compile(model.SerializeToString(), library, state={"next": "h"})
    for name in ["program.c", *["model.h"] * (header == "stored")]:
        shutil.copy(RELEASE / name, tmp_path)
    run_command("cc", tmp_path / "program.c", library, "-o", program)
    printed = run_command(program, RELEASE / "state.bin").stdout.split()
    assert_close(np.array(printed, float), SECOND)


def test_a_python_program():
    printed = run_command(sys.executable, RELEASE / "program.py", MODEL).stdout
    (names, numbers), expected = map(
        json.loads, [printed, (RELEASE / "program.json").read_text()]
    )
    assert names == expected[0]
    assert_close(numbers, expected[1])


def test_the_plugins_build_and_run(tmp_path):
    cmake, prefix, out = (
        Path(sys.executable).with_name("cmake"),
        tmp_path / "mx",
        tmp_path / "out",
    )
    run_command(cmake, "--install", ROOT / "build", "--prefix", prefix)
    for header in (RELEASE / "headers.txt").read_text().split():
        assert (prefix / "include" / header).exists()
    run_command(
        cmake, "-S", RELEASE / "plugin", "-B", out, f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    run_command(cmake, "--build", out)

    def lower(source, *flags):
        return run_command(prefix / "bin/mx-compile", source, "--emit=lowered", *flags)

    cell = lower(RELEASE / "plugin/cell.mlir", f"--plugin={out}/NormLstm.so").stdout
    assert "linalg.generic" in cell and "= norm.lstm_cell" not in cell
    assert "matrix products" in lower(MODEL, f"--plugin={out}/HardGates.so").stderr
    assert "math.tanh" in lower(MODEL).stdout
    soft = lower(MODEL, f"--patterns={RELEASE}/plugin/softsign.pdll")
    assert "math.tanh" not in soft.stdout and not soft.stderr


def test_a_later_interface_is_refused(tmp_path):
    source, library = tmp_path / "later.c", tmp_path / "later.so"
    source.write_text("""
        #include "mx/Runtime/Model.h"
        static const mx_model model = {MX_INTERFACE_VERSION + 1};
        const mx_model *mx_get_model(void) { return &model; }""")
    run_command("cc", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", library)
    assert "interface version 3" in run_tool("mx-run", library, status=1).stderr
    with pytest.raises(mxlstm.InvalidArgument, match="interface version 3"):
        mxlstm.InferenceSession(library)
