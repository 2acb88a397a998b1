"""Each scalar op means in a kernel what it means in plain loops."""

import math

import machines
import mxlstm
import numpy as np
import pytest
import scalar_cases as cases
from machines import MACHINES, is_native, needs_emulators
from session_models import parse

# A kernel's widest result decides how many lanes it has.
CHAINS = sorted(
    cases.list_chains(), key=lambda chain: cases.get_bits(chain[-1].op.result) == 64
)


def run(folder, chains, target="host", size="?", backend="halide", inputs=None):
    """Returns the result of each chain."""
    source, machine = folder / "model.mlir", MACHINES[target]
    text, names = cases.write_model(chains, size)
    source.write_text(text)
    # QEMU flushes the denormals of float16, and no x86 processor does.
    if is_native(target):
        machine = machine._replace(launcher=["./run.exe"])
    flags = [f"--backend={backend}", "--remarks=halide"]
    assert "plain loops" not in machines.build(machine, folder, source, *flags)
    inputs = inputs or [cases.make_input(name) for name in names]
    (outputs,) = machines.run(machine, folder, [inputs])
    return [
        output.view(cases.DTYPES[chain[-1].op.result]).copy()
        for chain, output in zip(chains, outputs, strict=True)
    ]


def compare(chains, results, expected):
    failures = []
    for chain, got, want in zip(chains, results, expected, strict=True):
        if chain[-1].op.result in cases.REALS:
            got, want = got.astype(np.float64), want.astype(np.float64)
            tolerance = 0 if chain[-1].op.is_exact else 5e-7
            wrong = ~np.isclose(got, want, rtol=tolerance, atol=0, equal_nan=True)
        else:
            wrong = got != want
        if wrong.any():
            lines, names = cases.spell_chain(chain, "y")
            at = wrong.argmax()
            given = {name: cases.make_input(name)[at].item() for name in names}
            failures.append(f"{lines} of {given} is {got[at]}, not {want[at]}")
    assert not failures, "\n".join(failures)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return run(tmp_path_factory.mktemp("loops"), CHAINS, backend="loops")


@pytest.mark.xdist_group("expressions")
@pytest.mark.parametrize(
    ("target", "size"),
    [
        ("host", cases.SIDE**2),
        pytest.param("sse2", "?", marks=needs_emulators),
        pytest.param("avx2", "?", marks=needs_emulators),
        pytest.param("neon", "?", marks=needs_emulators),
    ],
)
def test_every_op_and_cast(expected, target, size, tmp_path):
    compare(CHAINS, run(tmp_path, CHAINS, target, size), expected)


#: Wine's log2(-0) has the wrong sign, and newlib's pow(-1, NaN) is 1.
LIBRARY_FAULTS = {"windows": "math.log2", "cortex-m4": "math.powf"}


def flush(x):
    if x.dtype.kind in "iub" or x.dtype == np.float16:
        return x
    tiny = np.finfo(np.float64 if x.dtype == np.float64 else np.float32).tiny
    return np.where(np.abs(x) < tiny, np.zeros_like(x), x)


@needs_emulators
@pytest.mark.xdist_group("expressions")
@pytest.mark.parametrize("target", ["wasm32", "windows", "cortex-m4"])
def test_every_op_on_other_systems(expected, target, tmp_path):
    """Not all can flush denormals, so no op here takes another's result."""
    chains, wanted = zip(
        *((chain, want) for chain, want in zip(CHAINS, expected) if len(chain) == 1)
    )
    results = run(tmp_path, chains, target)
    for chain, got, want in zip(chains, results, wanted):
        if LIBRARY_FAULTS.get(target, "?") in chain[0].op.text:
            a = cases.make_input(cases.spell_chain(chain, "y")[1][0])
            is_fault = (a == 0) if target == "windows" else (a == -1) & np.isnan(want)
            got[is_fault] = want[is_fault]
    compare(chains, map(flush, results), map(flush, wanted))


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
    "sin": (np.sin, -3.4e38, 3.4e38, 3e-7),
    "cos": (np.cos, -3.4e38, 3.4e38, 3e-7),
    "tanh": (np.tanh, -3e38, 3e38, 4e-7),
    "erf": (np.vectorize(math.erf), -3e38, 3e38, 5e-7),
}


@pytest.mark.parametrize("name", APPROXIMATIONS)
def test_worst_error(name, tmp_path):
    function, low, high, bound = APPROXIMATIONS[name]
    x = np.arange(0x01000000, 0x7F800000, 1999, dtype=np.uint32).view(np.float32)
    x = np.concatenate([x, -x])
    x = x[(x >= low) & (x <= high)]
    op = cases.Op(f"math.{name} {{}} : f32", "f32", "f32")
    [got] = run(tmp_path, [[cases.Step(op)]], inputs=[x])
    np.testing.assert_allclose(got, function(x.astype(np.float64)), rtol=bound)
