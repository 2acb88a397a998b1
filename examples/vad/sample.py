"""Writes the voice examples' inputs to a folder: silero_vad.onnx and voice.wav."""

import argparse
import shutil
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from segments import RATE, find_installed_model


def speak(rate: int) -> NDArray[np.float64]:
    """Three seconds of sound, with a sung vowel in the second."""
    time = np.arange(3 * rate) / rate
    pitch = 120 + 25 * np.sin(5 * time)
    phase = 2 * np.pi * (120 * time - 5 * np.cos(5 * time))
    formants = [600 + 200 * np.sin(20 * time), 1400 + 400 * np.cos(14 * time), 2600]
    voice = sum(
        np.sin(k * phase) / k / (1 + ((k * pitch - formant) / 80) ** 2)
        for k in range(1, 30)
        for formant in formants
    )
    return np.asarray(voice * np.sin(np.pi * np.clip(time - 1, 0, 1)) ** 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(find_installed_model(), folder)
    with wave.open(str(folder / "voice.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.tile(speak(RATE), 2) * 2**15).astype("<i2").tobytes())


if __name__ == "__main__":
    main()
