"""The C++ that --emit-halide prints compiles against Halide, and is right."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, run_command, run_tool


@pytest.mark.skipif(not find_spec("halide"), reason="needs the halide wheel")
def test_lstm(tmp_path):
    model = ROOT / "test" / "Target" / "Halide" / "emit.mlir"
    kernels, program = tmp_path / "kernels.mlir", tmp_path / "lstm"
    passes = ["--convert-lstm-to-linalg", "--convert-linalg-to-halide=target=sse2"]
    run_tool("mx-opt", model, *passes, "-o", kernels)
    run_tool("mx-translate", "--emit-halide", kernels, "-o", tmp_path / "kernels.cpp")

    halide = Path(find_spec("halide").origin).parent
    [library] = halide.glob("lib*/libHalide.so")
    main = Path(__file__).parent / "Inputs" / "emitted_lstm.cpp"
    flags = ["-std=c++17", f"-I{halide}/include", f"-I{tmp_path}", "-o", program]
    run_command("clang++-22", *flags, main, library, f"-Wl,-rpath,{library.parent}")
    errors = [float(line) for line in run_command(program).stdout.split()]
    assert len(errors) == 5
    assert all(error < 1e-6 for error in errors), errors
