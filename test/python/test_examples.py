"""The demo, the denoiser and the voice detector."""

import re
import struct
import sys
import wave

import numpy as np
import onnxruntime
import pytest
from support import ROOT, run_command, run_script

sys.path.insert(0, str(ROOT / "examples" / "vad"))
import segments  # noqa: E402
from sample import speak  # noqa: E402


def write_wav(path, samples, rate, encoding=1, channels=1, extensible=False):
    width = samples.itemsize
    block = channels * width
    tag = 0xFFFE if extensible else encoding
    header = struct.pack("<HHIIHH", tag, channels, rate, rate * block, block, 8 * width)
    if extensible:
        header += struct.pack("<HHIH14x", 22, 8 * width, 0, encoding)
    chunks = {b"fmt ": header, b"LIST": b"odd", b"data": samples.repeat(channels)}
    body = b"WAVE"
    for name, data in chunks.items():
        data = bytes(data)
        body += struct.pack("<4sI", name, len(data)) + data + b"\0" * (len(data) % 2)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def test_the_demo_checks_itself(tmp_path):
    output = run_command(sys.executable, ROOT / "examples/demo/demo.py", tmp_path)
    assert "It matches NumPy" in output.stdout and "us per call" in output.stdout


def test_the_denoiser_goes_from_pytorch_to_c(tmp_path):
    source = (ROOT / "examples/denoise/main.c").read_text()
    script = "\n".join(re.findall(r"^//   (.*)", source, re.M))
    run_script(script, tmp_path)

    def read(name):
        with wave.open(str(tmp_path / "out" / name)) as file:
            pcm = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return pcm.astype(np.float32) / 2**15

    noisy, clean, denoised = map(read, ["noisy.wav", "clean.wav", "denoised.wav"])
    oracle = onnxruntime.InferenceSession(tmp_path / "out/denoise.onnx")
    (whole,) = oracle.run(None, {"noisy": noisy[None, None]})
    np.testing.assert_allclose(denoised, whole.ravel(), rtol=0, atol=2**-15)
    assert np.square(denoised - clean).mean() < np.square(noisy - clean).mean() / 5


def test_the_voice_detector_agrees_with_onnx_runtime(tmp_path):
    pcm = (speak(16000) * 2**15).astype("<i2")
    oracle = onnxruntime.InferenceSession(segments.find_installed_model())
    sound = (pcm / 2**15).astype(np.float32)
    state, heard = np.zeros((2, 1, 128), np.float32), []
    for frame in range((len(pcm) - 64) // 512):
        window = sound[None, 512 * frame : 512 * frame + 576]
        feeds = {"input": window, "state": state, "sr": np.array(16000)}
        score, state = oracle.run(None, feeds)
        heard += [frame] * (score.item() >= 0.5)
    assert heard == list(range(heard[0], heard[-1] + 1))

    path = write_wav(tmp_path / "voice.wav", pcm, 16000)
    printed = run_command(sys.executable, segments.__file__, path).stdout
    assert printed == f"{heard[0] * 0.032:.2f} {(heard[-1] + 1) * 0.032:.2f}\n"


@pytest.mark.parametrize(
    ("rate", "encode", "layout"),
    [
        (16000, lambda x: np.round(x * 128 + 128).astype("u1"), {}),
        (44100, lambda x: (x * 2**15).astype("<i2"), {"channels": 2}),
        (48000, lambda x: (x * 2**31).astype("<i4"), {"extensible": True}),
        (22050, lambda x: x.astype("<f4"), {"encoding": 3}),
    ],
)
def test_wav_files_of_any_form_give_the_same_sound(tmp_path, rate, encode, layout):
    path = write_wav(tmp_path / "voice.wav", encode(speak(rate)), rate, **layout)
    np.testing.assert_allclose(segments.read_wav(path), speak(16000), atol=2**-7)


def test_the_voice_detector_names_a_file_that_is_not_wav():
    done = run_command(sys.executable, segments.__file__, __file__, status=1)
    assert "test_examples.py: not a WAV file" in done.stderr
