"""Every derivative rule, in float64, against finite differences."""

import re
from pathlib import Path

import mxlstm
import numpy as np
import pytest
from derivatives import BACKEND, SWEEP, check_derivatives, run, write_function

PROGRAMS = Path(__file__).parent.parent / "Autodiff" / "Inputs"
VECTOR = "tensor<16xf64>"

UNARY = """exp exp2 expm1 cbrt sin cos tan asin acos atan sinh cosh tanh asinh atanh
           erf erfc absf ceil floor round roundeven trunc"""
# Operands are between 0.1 and 0.9, except %big and %signed.
SCALAR_OPS = [
    *(f"arith.{op} %x, %y" for op in ["addf", "subf", "mulf", "divf", "remf"]),
    *(f"arith.{op} %x, %y" for op in ["maximumf", "minimumf", "maxnumf", "minnumf"]),
    *(f"arith.{op} %x, %half" for op in ["maximumf", "minimumf"]),
    *(f"math.{op} %signed" for op in UNARY.split()),
    *(f"math.{op} %x" for op in ["log", "log2", "log10", "log1p", "sqrt", "rsqrt"]),
    "arith.negf %x",
    "arith.select %less, %x, %y",
    "arith.divf %one, %denominator",
    "math.acosh %big",
    "math.powf %x, %signed",
    "math.atan2 %signed, %y",
    "math.copysign %x, %signed",
    "math.fma %x, %y, %signed",
]


def test_scalar_ops(tmp_path):
    body = f"""
      %one = arith.constant dense<1.0> : {VECTOR}
      %half = arith.constant dense<0.5> : {VECTOR}
      %three = arith.constant dense<3> : tensor<16xi32>
      %big = arith.addf %x, %one : {VECTOR}
      %signed = arith.subf %x, %y : {VECTOR}
      %less = arith.cmpf olt, %x, %y : {VECTOR}
      %power = math.exp %signed : {VECTOR}
      %denominator = arith.addf %one, %power : {VECTOR}
      %cube = math.fpowi %signed, %three : {VECTOR}, tensor<16xi32>
    """
    results = {"cube": VECTOR}
    for number, op in enumerate(SCALAR_OPS):
        name = f"{op.split()[0]}{number}"
        condition = "tensor<16xi1>, " if "select" in op else ""
        body += f"%{name} = {op} : {condition}{VECTOR}\n"
        results[name] = VECTOR
    model = write_function(tmp_path, {"x": VECTOR, "y": VECTOR}, results, body)
    x, y = np.random.default_rng(1).uniform(0.1, 0.9, (2, 16))
    assert check_derivatives(model, {"x": x, "y": y}) != 0


def make_feed(session, rng):
    """Makes each dynamic size 5, and each integer a valid index."""
    feed = {}
    for port in session.get_inputs():
        if port.name.startswith("d_"):
            continue
        shape = [size if isinstance(size, int) else 5 for size in port.shape]
        is_real = port.type == "tensor(double)"
        feed[port.name] = (
            rng.standard_normal(shape) if is_real else rng.integers(0, 4, shape)
        )
    return feed


def read_programs():
    for path in sorted(PROGRAMS.glob("*.mlir")):
        for text in path.read_text().split("// -----"):
            yield pytest.param(text, id=re.search(r"// (\w+):", text)[1])


@pytest.mark.parametrize("text", list(read_programs()))
def test_program(text, tmp_path):
    model = tmp_path / "model.mlir"
    model.write_text(text)
    tangent = mxlstm.InferenceSession(model, mode="tangent", backend=BACKEND)
    feed = make_feed(tangent, np.random.default_rng(2))
    assert check_derivatives(model, feed) != 0
    if "scf.while" in text or (SWEEP and "scf.for" in text):
        check_derivatives(model, feed, checkpoint=True)


def test_kinks_and_saturation(tmp_path):
    """Where differences tell nothing, the values are those that PyTorch gives."""
    vector = "tensor<4xf32>"
    body = """
      %zero = arith.constant 0.0 : f32
      %one = arith.constant 1.0 : f32
      %lowest = arith.constant 0xFF800000 : f32
      %empty = tensor.empty() : tensor<4xf32>
      %relu = linalg.map ins(%a : tensor<4xf32>) outs(%empty : tensor<4xf32>)
        (%x: f32, %out: f32) {
          %y = arith.maximumf %x, %zero : f32
          linalg.yield %y : f32
        }
      %sigmoid = linalg.map ins(%b : tensor<4xf32>) outs(%empty : tensor<4xf32>)
        (%x: f32, %out: f32) {
          %0 = arith.negf %x : f32
          %1 = math.exp %0 : f32
          %2 = arith.addf %1, %one : f32
          %y = arith.divf %one, %2 : f32
          linalg.yield %y : f32
        }
      %magnitude = math.absf %c : tensor<4xf32>
      %start = tensor.splat %lowest : tensor<f32>
      %largest = linalg.reduce { arith.maximumf } ins(%d : tensor<4xf32>)
        outs(%start : tensor<f32>) dimensions = [0]
      %wide = arith.extf %e : tensor<4xf32> to tensor<4xf64>
      %square = arith.mulf %wide, %wide : tensor<4xf64>
      %narrow = arith.truncf %square : tensor<4xf64> to tensor<4xf32>
    """
    results = dict.fromkeys(["relu", "sigmoid", "magnitude", "narrow"], vector)
    model = write_function(
        tmp_path,
        dict.fromkeys("abcde", vector),
        results | {"largest": "tensor<f32>"},
        body,
    )
    x = np.float32([-1000, 0, 1000, 1000])
    feed = dict.fromkeys("abcde", x) | {f"d_{n}": np.ones_like(x) for n in results}
    session = mxlstm.InferenceSession(model, mode="adjoint", backend=SWEEP)
    found = run(session, feed | {"d_largest": np.ones((), np.float32)})
    np.testing.assert_array_equal(found["d_a"], [0, 0, 1, 1])
    np.testing.assert_allclose(found["d_b"], [0, 0.25, 0, 0], atol=1e-6)
    np.testing.assert_array_equal(found["d_c"], [-1, 0, 1, 1])
    np.testing.assert_array_equal(found["d_d"], [0, 0, 0.5, 0.5])
    np.testing.assert_array_equal(found["d_e"], 2 * x)
