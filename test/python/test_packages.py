"""Packages that import onnxruntime run unchanged on mx, and give its answers."""

import os
import pickle
import sys

import numpy as np
import packages
import pytest
from support import run_command

pytestmark = pytest.mark.skipif(
    not os.environ.get("MX_TEST_PACKAGES"), reason="run make test-packages"
)


def ask(use, runtime, folder):
    run_command(sys.executable, packages.__file__, use.__name__, runtime, folder)
    return pickle.loads((folder / f"{runtime}.pickle").read_bytes())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds speech at 16 kHz, with a second of silence around each sentence."""
    folder = tmp_path_factory.mktemp("packages")
    sentences = ask(packages.piper_tts, "onnxruntime", folder)
    audio = np.concatenate([np.pad(sentence, 22050) for sentence in sentences])
    times = np.arange(0, len(audio), 22050 / 16000)
    resampled = np.interp(times, np.arange(len(audio)), audio)
    np.save(folder / "speech.npy", np.float32(resampled))
    return folder


@pytest.mark.parametrize("use", packages.USES)
def test_the_answers_are_the_same(use, folder):
    ours, theirs = (ask(use, runtime, folder) for runtime in ("mxlstm", "onnxruntime"))
    for actual, expected in zip(ours, theirs, strict=True):
        if isinstance(expected, str):
            assert actual == expected
        else:
            np.testing.assert_allclose(actual, expected, atol=1e-3, strict=True)
