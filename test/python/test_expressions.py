"""Each scalar op means in a kernel what it means in plain loops."""

import math

import mxlstm
import numpy as np
import pytest
from session_models import parse
from support import run_tool

DTYPES = {"f32": np.float32, "f64": np.float64, "i8": np.int8, "i32": np.int32}
DTYPES["i64"] = np.int64
FLOATS = [0.0, -0.0, 0.3, -0.5, 1, -1, 2.5, -3.5, 20, -100, 100, 1e-20, 1e30]
FLOATS += [math.inf, -math.inf, math.nan]


def run(folder, element, ops, a, b, backend="halide"):
    """Runs (result type, op) pairs at each element of `a` and `b`."""
    size = len(a)
    tensor = f"tensor<{size}x{element}>"
    types = [f"tensor<{size}x{result}>" for result, _ in ops]
    lines = [
        f'func.func @main(%x: {tensor} {{mx.name = "a"}},'
        f' %y: {tensor} {{mx.name = "b"}}) -> ({", ".join(types)}) {{'
    ]
    for index, (_, op) in enumerate(ops):
        lines += [
            f"%e{index} = tensor.empty() : {types[index]}",
            f"%r{index} = linalg.map ins(%x, %y : {tensor}, {tensor})",
            f"    outs(%e{index} : {types[index]})",
            f"    (%a: {element}, %b: {element}, %old: {ops[index][0]}) {{",
            f"  %c = {op}",
            f"  linalg.yield %c : {ops[index][0]} }}",
        ]
    results = ", ".join(f"%r{index}" for index in range(len(ops)))
    path = folder / "ops.mlir"
    path.write_text("\n".join([*lines, f"return {results} : {', '.join(types)} }}"]))
    if backend == "halide":
        assert "linalg." not in run_tool("mx-compile", path, "--emit=kernels").stdout
    return mxlstm.InferenceSession(path, backend=backend).run(None, {"a": a, "b": b})


def compare(folder, element, ops, left, right):
    a, b = (side.ravel().astype(DTYPES[element]) for side in np.meshgrid(left, right))
    expected = run(folder, element, ops, a, b, "loops")
    for (_, op), got, wanted in zip(ops, run(folder, element, ops, a, b), expected):
        if "math." in op and got.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=5e-7, err_msg=op)
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=op)


def each(result, form, names):
    return [(result, form.format(name)) for name in names.split()]


@pytest.mark.parametrize("t", ["f32", "f64"])
def test_floats(t, tmp_path):
    binary = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
    unary = """absf floor ceil trunc roundeven sqrt rsqrt exp exp2 expm1 log log2 log10
        log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"""
    orders = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
    ops = [
        *each(t, "arith.{} %a, %b : " + t, binary),
        *each(t, "math.{} %a : " + t, unary),
        *each(t, "math.{} %a, %b : " + t, "copysign powf atan2"),
        *each("i1", "math.{} %a : " + t, "isnan isinf isfinite"),
        *each("i1", "arith.cmpf {}, %a, %b : " + t, orders),
        (t, f"arith.negf %a : {t}"),
    ]
    compare(tmp_path, t, ops, FLOATS, FLOATS)


@pytest.mark.parametrize("t", ["i8", "i64"])
def test_integers(t, tmp_path):
    limits = np.iinfo(DTYPES[t])
    values = [1, 2, -2, 3, 7, -7, 100, limits.max, limits.min + 1]
    binary = """addi subi muli divsi remsi floordivsi ceildivsi divui remui
        maxsi minsi maxui minui andi ori xori"""
    orders = "eq ne slt sle sgt sge ult ule ugt uge"
    ops = [
        *each(t, "arith.{} %a, %b : " + t, binary),
        *each("i1", "arith.cmpi {}, %a, %b : " + t, orders),
        *each("f32", f"arith.{{}} %a : {t} to f32", "sitofp uitofp"),
        ("i1", f"arith.trunci %a : {t} to i1"),
        (t, f"math.absi %a : {t}"),
    ]
    compare(tmp_path, t, ops, [0, -1, *values], values)


def test_shifts(tmp_path):
    ops = each("i32", "arith.{} %a, %b : i32", "shli shrui shrsi")
    compare(tmp_path, "i32", ops, [0, 1, -1, -7, 2**31 - 1], [0, 1, 5, 31])


def test_division_in_a_partial_vector():
    graph = """g (int64[N] a, int64[N] b) => (int64[N] q, int64[N] r) {
        q = Div(a, b)
        r = Mod(a, b)
    }"""
    session = mxlstm.InferenceSession(parse(graph).SerializeToString())
    q, r = session.run(None, {"a": np.array([7, -7, 9]), "b": np.array([2, 2, -4])})
    assert (q.tolist(), r.tolist()) == ([3, -3, -2], [1, 1, -3])


#: The function, where it is swept, and its greatest relative error there.
APPROXIMATIONS = {
    "exp": (np.exp, -86, 88.7, 3e-7),
    "expm1": (np.expm1, -100, 88.7, 6e-7),
    "log": (np.log, 2e-38, 3e38, 3e-7),
    "log1p": (np.log1p, -0.999999, 3e38, 4e-7),
    "tanh": (np.tanh, -3e38, 3e38, 4e-7),
    "erf": (np.vectorize(math.erf), -3e38, 3e38, 5e-7),
}


@pytest.mark.parametrize("name", APPROXIMATIONS)
def test_worst_error(name, tmp_path):
    function, low, high, bound = APPROXIMATIONS[name]
    x = np.arange(0x01000000, 0x7F800000, 1999, dtype=np.uint32).view(np.float32)
    x = np.concatenate([x, -x])
    x = x[(x >= low) & (x <= high)]
    [got] = run(tmp_path, "f32", [("f32", f"math.{name} %a : f32")], x, x)
    np.testing.assert_allclose(got, function(x.astype(np.float64)), rtol=bound)
