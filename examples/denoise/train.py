"""Trains a denoiser on whole sequences, and exports it as it is."""

import argparse
import wave
from pathlib import Path

import torch
from torch import Tensor, nn

RATE, WIDTH, TAPS, HOP = 16_000, 96, 128, 32


class Denoiser(nn.Module):  # type: ignore[misc]
    """Masks the outputs of a bank of filters, as a GRU decides."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Conv1d(1, WIDTH, TAPS, HOP, (TAPS - HOP) // 2, bias=False)
        self.gru = nn.GRU(WIDTH, WIDTH)
        self.decode = nn.ConvTranspose1d(
            WIDTH, 1, TAPS, HOP, (TAPS - HOP) // 2, bias=False
        )

    def forward(self, noisy: Tensor) -> Tensor:
        bands = self.encode(noisy)
        gains = self.gru(bands.abs().permute(2, 0, 1))[0].permute(1, 2, 0)
        clean: Tensor = self.decode(bands * torch.sigmoid(4 * gains))
        return clean


def make_notes(count: int, samples: int) -> tuple[Tensor, Tensor]:
    """Returns notes of three harmonics that swell and fade, with noise and without."""
    time = torch.arange(samples) / RATE
    pitch, swell, start = torch.rand(3, count, 1, 1)
    phase = 2 * torch.pi * (150 + 250 * pitch) * time
    note = torch.stack([torch.sin(k * phase) / k for k in (1, 2, 3)]).sum(0)
    clean = 0.3 * note * torch.sin(30 * swell * time + 6 * start).relu()
    return clean + 0.1 * torch.randn_like(clean), clean


def write_wav(path: Path, samples: Tensor) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples.clamp(-1, 1) * 32767).short().numpy().tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the model, and two WAV files")
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    model = Denoiser()
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(arguments.steps):
        noisy, clean = make_notes(16, 1024)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(noisy), clean).backward()
        optimizer.step()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    noisy, clean = make_notes(1, 2 * RATE)
    write_wav(arguments.folder / "noisy.wav", noisy)
    write_wav(arguments.folder / "clean.wav", clean)
    torch.onnx.export(
        model,
        (noisy,),
        arguments.folder / "denoise.onnx",
        input_names=["noisy"],
        output_names=["clean"],
        dynamic_axes={"noisy": {2: "samples"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
