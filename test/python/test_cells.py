"""Mamba, RWKV, mLSTM and minGRU, against ONNX Runtime."""

import mxlstm
import numpy as np
import pytest

from benchmarks.cells import CELLS
from benchmarks.engines import load_onnxruntime


@pytest.mark.parametrize("kind", CELLS)
def test_several_calls_carry_the_state(kind):
    file, feeds = CELLS[kind](72)
    session = mxlstm.InferenceSession(file)
    ours, theirs = dict(feeds), dict(feeds)
    for _ in range(4):
        got, expected = session.run(None, ours), load_onnxruntime(file, theirs, 1)()
        for a, b in zip(got, expected, strict=True):
            np.testing.assert_allclose(a, b, 1e-4, 1e-5)
        for inputs, outputs in (ours, got), (theirs, expected):
            inputs |= zip(feeds, outputs, strict=True)
