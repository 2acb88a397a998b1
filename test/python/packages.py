"""Uses packages that were written for ONNX Runtime, as their own manuals do.

python packages.py NAME RUNTIME FOLDER writes the answers to FOLDER/RUNTIME.pickle.
"""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = ["The ferry leaves at nine.", "Bring a coat, since it may rain later on."]


def draw(lines):
    font = ImageFont.truetype("DejaVuSans.ttf", 32)
    width = int(max(map(font.getlength, lines))) + 24
    image = Image.new("RGB", (width, 60 * len(lines)), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((12, 60 * row + 10), line, "black", font)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def piper_tts():
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    files = [hf_hub_download("rhasspy/piper-voices", VOICE + e) for e in ("", ".json")]
    # Two runtimes draw different noise.
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    chunks = PiperVoice.load(*files).synthesize(" ".join(SENTENCES), config)
    return [chunk.audio_float_array for chunk in chunks]


def speech():
    return np.load(Path(sys.argv[3], "speech.npy"))


def silero_vad():
    import silero_vad
    import torch

    audio, model = torch.from_numpy(speech()), silero_vad.load_silero_vad(onnx=True)
    stamps = silero_vad.get_speech_timestamps(audio, model)
    assert len(stamps) >= len(SENTENCES)
    return [str(stamps), model.audio_forward(audio, 16000).numpy()]


def faster_whisper():
    from faster_whisper import vad

    options = vad.VadOptions(min_silence_duration_ms=500)
    stamps = vad.get_speech_timestamps(speech(), options)
    assert len(stamps) >= len(SENTENCES)
    return [str(stamps), vad.get_vad_model()(speech()[: 512 * 128])]


def ddddocr():
    from ddddocr import DdddOcr

    readers = [DdddOcr(show_ad=False, beta=beta) for beta in (False, True)]
    words = ["k7m3x", "48hd92a"]
    texts = [reader.classification(draw([w])) for reader in readers for w in words]
    assert set(words) <= set(texts)
    boxes = DdddOcr(show_ad=False, det=True).detection(draw(["A   K", "7   Z"]))
    assert boxes
    return [*texts, str(boxes)]


def rapidocr_onnxruntime():
    from rapidocr_onnxruntime import RapidOCR

    boxes, texts, scores = zip(*RapidOCR()(draw(SENTENCES))[0])
    assert "leaves at nine." in texts
    return [*texts, np.array(boxes), np.array(scores)]


def magika():
    from magika import Magika

    root = Path(__file__).parents[2]
    names = ["README.md", "Makefile", "lib/Runtime/Call.cpp", "test/python/layers.py"]
    results = Magika().identify_paths([root / name for name in names])
    assert results[-1].output.label == "python"
    return [*(str(r.dl.label) for r in results), np.array([r.score for r in results])]


USES = [piper_tts, silero_vad, faster_whisper, ddddocr, rapidocr_onnxruntime, magika]

if __name__ == "__main__":
    _, name, runtime, folder = sys.argv
    if runtime == "mxlstm":
        import mxlstm

        mxlstm.replace_onnxruntime()
    answers = globals()[name]()
    assert sys.modules["onnxruntime"].__name__ == runtime
    Path(folder, f"{runtime}.pickle").write_bytes(pickle.dumps(answers))
