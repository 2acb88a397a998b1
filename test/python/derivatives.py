"""Checks a model's tangent and adjoint against finite differences and each other."""

import os

import mxlstm
import numpy as np
import pytest

# MX_TEST_DERIVATIVES=loops or halide runs every case, through that backend.
SWEEP = os.environ.get("MX_TEST_DERIVATIVES")
BACKEND = SWEEP or "halide"


def in_sweep(*values):
    """Marks a case that only the long run takes."""
    skip = pytest.mark.skipif(not SWEEP, reason="set MX_TEST_DERIVATIVES")
    return pytest.param(*values, marks=skip)


def write_function(folder, arguments, results, body, prelude=""):
    """Writes `@main`. Its arguments and results are types by name."""
    inputs = (f'%{n}: {t} {{mx.name = "{n}"}}' for n, t in arguments.items())
    outputs = (f'{t} {{mx.name = "{n}"}}' for n, t in results.items())
    path = folder / "model.mlir"
    returned = ", ".join(f"%{name}" for name in results)
    path.write_text(f"""
      func.func @main({", ".join(inputs)}) -> ({", ".join(outputs)}) {{
        {body}
        return {returned} : {", ".join(results.values())}
      }}
      {prelude}""")
    return path


def run(session, feed):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed)))


def like(rng, array):
    return rng.standard_normal(array.shape).astype(array.dtype)


def check_derivatives(model, feed, wrt=None, checkpoint=False, **options):
    """Checks float64 derivatives in a random direction, element by element."""
    rng = np.random.default_rng(0)
    options = {"backend": BACKEND, "wrt": wrt, **options}
    tangent = mxlstm.InferenceSession(model, mode="tangent", **options)
    adjoint = mxlstm.InferenceSession(
        model, mode="adjoint", checkpoint=checkpoint, **options
    )
    feed = tangent.get_defaults() | feed
    chosen = [p.name[2:] for p in tangent.get_inputs() if p.name not in feed]
    v = {name: like(rng, feed[name]) for name in chosen}

    def evaluate(distance):
        moved = {name: np.asarray(feed[name] + distance * v[name]) for name in v}
        return run(tangent, feed | moved | {f"d_{name}": v[name] for name in v})

    step = 1e-6
    here, ahead, behind = evaluate(0), evaluate(step), evaluate(-step)
    outputs = [name for name in here if f"d_{name}" in here]
    for name in outputs:
        slope = (ahead[name] - behind[name]) / (2 * step)
        np.testing.assert_allclose(
            here[f"d_{name}"], slope, rtol=1e-6, atol=1e-7, err_msg=name
        )

    w = {name: like(rng, here[name]) for name in outputs}
    back = run(adjoint, feed | {f"d_{name}": w[name] for name in w})
    for name in outputs:
        np.testing.assert_allclose(back[name], here[name], rtol=1e-12, atol=1e-14)
    forwards = sum(np.vdot(here[f"d_{name}"], w[name]) for name in w)
    backwards = sum(np.vdot(v[name], back[f"d_{name}"]) for name in v)
    np.testing.assert_allclose(backwards, forwards, rtol=1e-10, equal_nan=False)
    return forwards
