"""Prints the stretches of speech in a WAV file, as Silero VAD finds them.

The model is called once per 32 ms frame, as it would be on a live stream, and
keeps its LSTM's state between the calls.
"""

import argparse
import importlib.util
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args

import mxlstm
import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

Samples = NDArray[np.float32]
Precision = Literal["f32", "f16", "bf16", "int8"]

RATE = 16000
HOP = 512
WINDOW = 64 + HOP  # Each call also sees the end of the frame before.
PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE


def read_chunks(data: bytes) -> dict[bytes, bytes]:
    if data[:4] != b"RIFF" or data[8:12] != b"WAVE":
        raise ValueError("not a WAV file")
    chunks, position = {}, 12
    while position + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, position)
        chunks[name] = data[position + 8 : position + 8 + size]
        position += 8 + size + size % 2
    if len(chunks.get(b"fmt ", b"")) < 16 or b"data" not in chunks:
        raise ValueError("the WAV file is truncated")
    return chunks


def decode(data: bytes, encoding: int, width: int) -> Samples:
    if encoding == FLOAT and width in (4, 8):
        return np.frombuffer(data, f"<f{width}").astype(np.float32)
    if encoding != PCM or width > 4:
        raise ValueError(f"WAV encoding {encoding} of {8 * width} bits is unsupported")
    words = np.zeros((len(data) // width, 4), np.uint8)
    words[:, 4 - width :] = np.frombuffer(data, np.uint8).reshape(-1, width)
    if width == 1:
        words[:, 3] ^= 0x80  # Only 8-bit samples are unsigned.
    return np.asarray(words.view("<i4")[:, 0] / 2**31, np.float32)


def read_wav(path: Path) -> Samples:
    """Returns a file's sound in one channel, at the model's rate."""
    chunks = read_chunks(path.read_bytes())
    header, data = chunks[b"fmt "], chunks[b"data"]
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header)
    if encoding == EXTENSIBLE:
        encoding = int.from_bytes(header[24:26], "little")
    width = (bits + 7) // 8
    if not channels or not width or rate < 1000:
        raise ValueError(f"{channels} channels of {bits} bits at {rate} Hz is invalid")
    data = data[: len(data) - len(data) % (channels * width)]
    sound: Samples = decode(data, encoding, width).reshape(-1, channels).mean(axis=1)
    count = len(sound) * RATE // rate
    if rate == RATE or not count:
        return sound[:count]
    resampled = np.fft.irfft(np.fft.rfft(sound), count) * (count / len(sound))
    return np.asarray(resampled, np.float32)


def open_model(path: Path, precision: Precision | None) -> mxlstm.InferenceSession:
    # Some exports are for one sample rate, and do not ask for it.
    has_rate = any(port.name == "sr" for port in onnx.load(path).graph.input)
    return mxlstm.InferenceSession(
        path,
        shapes={"input": [1, WINDOW], "state": [2, 1, 128]},
        constants={"sr": RATE} if has_rate else {},
        state={"stateN": "state"},
        precision=precision,
    )


def score_frames(session: mxlstm.InferenceSession, sound: Samples) -> Iterator[float]:
    """Yields the probability of speech in each whole window."""
    for start in range(0, len(sound) - WINDOW + 1, HOP):
        window = sound[None, start : start + WINDOW]
        yield session.run(None, {"input": window})[0].item()


def find_segments(scores: list[float], threshold: float) -> list[list[float]]:
    """Returns the start and end, in seconds, of each run of frames of speech."""
    is_speech = np.pad(np.array(scores) >= threshold, 1)
    edges = np.flatnonzero(np.diff(is_speech)) * HOP / RATE
    return [[start, end] for start, end in edges.reshape(-1, 2)]


def find_installed_model() -> Path:
    # Importing the package would import PyTorch.
    package = importlib.util.find_spec("silero_vad")
    if not package or not package.origin:
        sys.exit("error: give --model, or pip install --no-deps silero-vad")
    return Path(package.origin).parent / "data" / "silero_vad.onnx"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wav", type=Path)
    parser.add_argument("--model", type=Path, help="by default, silero-vad's own")
    parser.add_argument("--threshold", type=float, default=0.5)
    parser.add_argument("--precision", choices=get_args(Precision))
    parser.add_argument("--scores", type=Path, help="a file for each frame's score")
    arguments = parser.parse_args()
    model = arguments.model or find_installed_model()

    try:
        sound = read_wav(arguments.wav)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {arguments.wav}: {error}")
    try:
        session = open_model(model, arguments.precision)
    except (OSError, DecodeError, mxlstm.CompileError) as error:
        sys.exit(f"error: {model}: {error}")
    scores = list(score_frames(session, sound))
    if arguments.scores:
        np.savetxt(arguments.scores, scores, "%.6f")
    for start, end in find_segments(scores, arguments.threshold):
        print(f"{start:.2f} {end:.2f}")


if __name__ == "__main__":
    main()
