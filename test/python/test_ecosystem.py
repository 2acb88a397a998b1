"""Other packages, with mxlstm in the place of ONNX Runtime."""

import runpy
import subprocess
import sys
from pathlib import Path

import mxlstm
import numpy as np
import onnx
import onnxruntime
import torch
from session_models import recurrent


def test_a_dask_cluster(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "dask" / "batch.py"
    onnx.save(recurrent(), tmp_path / "model.onnx")
    command = [sys.executable, example, tmp_path / "model.onnx"]
    scores = np.loadtxt(subprocess.check_output(command, text=True).splitlines())

    score = runpy.run_path(example)["score"]
    oracle = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    expected = [(shard, score(shard, oracle)) for shard in range(16)]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_sileros_own_wrapper(monkeypatch):
    import silero_vad

    # Bursts of a buzz with a vowel's resonances, with silence between them.
    time = np.arange(4 * 16000) / 16000
    phase = 2 * np.pi * np.cumsum(120 + 25 * np.sin(9 * time)) / 16000
    vowel = sum(
        np.sin(k * phase) / (1 + abs(k - f)) for k in range(1, 25) for f in (5, 10, 21)
    )
    audio = torch.tensor(vowel * (time % 2 > 1) / 30, dtype=torch.float32)

    def detect(runtime):
        monkeypatch.setitem(sys.modules, "onnxruntime", runtime)
        model = silero_vad.load_silero_vad(onnx=True)
        assert isinstance(model.session, runtime.InferenceSession)
        stamps = silero_vad.get_speech_timestamps(audio, model, threshold=0.2)
        return stamps, model.audio_forward(audio, 16000)

    stamps, probabilities = detect(mxlstm)
    expected_stamps, expected_probabilities = detect(onnxruntime)
    assert stamps and stamps == expected_stamps
    np.testing.assert_allclose(probabilities, expected_probabilities, atol=1e-4)
