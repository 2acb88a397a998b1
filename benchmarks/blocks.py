"""The blocks that surround recurrent layers in real models, exported by PyTorch."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .harness import Array


class Residual(nn.Module):  # type: ignore[misc]
    """A vocoder's block."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.InstanceNorm1d(channels, affine=True)
        self.alpha = nn.Parameter(torch.rand(channels, 1) + 0.5)
        self.first = nn.Conv1d(channels, channels, 7, padding=9, dilation=3)
        self.second = nn.Conv1d(channels, channels, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(x)
        y = y + torch.sin(self.alpha * y) ** 2 / self.alpha
        return torch.add(x, self.second(self.first(y)))


class Transformer(nn.Module):  # type: ignore[misc]
    """A layer whose export keeps its length open."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.split = (1, -1, 3, heads, width // heads)
        self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.project(x).view(self.split).permute(2, 0, 3, 1, 4)
        weights = (q @ k.transpose(2, 3) / self.split[-1] ** 0.5).softmax(-1)
        x = self.first_norm(x + self.mix((weights @ v).transpose(1, 2).flatten(2)))
        y: Tensor = self.second_norm(x + self.feed(x))
        return y


class Spectrum(nn.Module):  # type: ignore[misc]
    def __init__(self, length: int, hop: int) -> None:
        super().__init__()
        self.hop, self.window = hop, torch.hann_window(length)

    def forward(self, x: Tensor) -> Tensor:
        length = len(self.window)
        return torch.stft(
            x / length,
            length,
            self.hop,
            length,
            self.window,
            False,
            return_complex=False,
        )


class Best(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, classes: int, count: int) -> None:
        super().__init__()
        self.linear, self.count = nn.Linear(width, classes), count

    def forward(self, x: Tensor) -> Tensor:
        return torch.topk(self.linear(x).log_softmax(-1), self.count).values


class Recogniser(nn.Module):  # type: ignore[misc]
    """Two convolutions over time, and a GRU."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(channels, width, 5, padding=2),
            nn.ReLU(),
            nn.Conv1d(width, width, 5, stride=2, padding=2),
            nn.ReLU(),
        )
        self.gru = nn.GRU(width, width)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.gru(self.layers(x).permute(2, 0, 1))[0]
        return y


def make_pooled(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)
    )


def make_separable() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(32, 192, 1),
        nn.Hardswish(),
        nn.Conv2d(192, 192, 5, padding=2, groups=192),
        nn.ReLU(),
        nn.Conv2d(192, 32, 1),
    )


@dataclass(frozen=True)
class Block:
    name: str
    make: Callable[[], nn.Module]
    shape: tuple[int, ...]
    #: The axis of the input that the file leaves open.
    open_axis: int = -1

    def build(self) -> nn.Module:
        torch.manual_seed(0)
        return self.make().eval()

    def export(self) -> tuple[bytes, dict[str, Array]]:
        """Returns an ONNX file, and inputs for it."""
        torch.manual_seed(0)
        file, x = io.BytesIO(), torch.randn(self.shape)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self.build(),
                (x,),
                file,
                input_names=["x"],
                dynamic_axes={"x": {self.open_axis % x.ndim: "length"}},
                opset_version=17,
                dynamo=False,
            )
        return file.getvalue(), {"x": x.numpy()}


BLOCKS = [
    Block("3×3, pool", lambda: make_pooled(64, 128), (1, 64, 16, 128)),
    Block("3×3 of one channel, pool", lambda: make_pooled(1, 32), (1, 1, 64, 256)),
    Block("Separable", make_separable, (1, 32, 8, 160)),
    Block("Separable, long", make_separable, (1, 32, 8, 6400)),
    Block("251 taps", lambda: nn.Conv1d(1, 80, 251, 10), (1, 1, 32000)),
    Block(
        "Strided",
        lambda: nn.Sequential(nn.ELU(), nn.Conv1d(64, 128, 8, 4)),
        (1, 64, 4000),
    ),
    Block("Vocoder residual", lambda: Residual(128), (1, 128, 1200)),
    Block("Transposed", lambda: nn.ConvTranspose1d(256, 128, 12, 6), (1, 256, 400)),
    Block("Transformer", lambda: Transformer(256, 4), (1, 200, 256), 1),
    Block("STFT", lambda: Spectrum(1024, 256), (1, 48000)),
    Block("Top 50 of 10,000", lambda: Best(128, 10_000, 50), (8, 128), 0),
]
