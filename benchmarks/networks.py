"""Small networks, quantised in each of the forms that ONNX Runtime's tools write."""

import logging
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import torch
from onnxruntime import quantization
from torch import Tensor, nn

from .blocks import Block, Transformer, make_pooled
from .engines import Feeds

#: The last has the tools' defaults, with which ONNX Runtime's products saturate
#: unless it has VNNI. So its manual advises 7 bits, as the two before it have.
FORMS = ["dynamic", "QDQ", "QOperator", "QDQ of 8 bits"]


class Inverted(nn.Module):  # type: ignore[misc]
    """MobileNet's block."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        wide = 4 * channels
        self.layers = nn.Sequential(
            nn.Conv2d(channels, wide, 1),
            nn.ReLU6(),
            nn.Conv2d(wide, wide, 3, padding=1, groups=wide),
            nn.ReLU6(),
            nn.Conv2d(wide, channels, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.layers(x))


def make_reader() -> nn.Module:
    return nn.Sequential(make_pooled(1, 32), make_pooled(32, 64), make_pooled(64, 128))


def make_mobile() -> nn.Module:
    stem = nn.Conv2d(3, 32, 3, stride=2, padding=1)
    return nn.Sequential(stem, nn.ReLU6(), Inverted(32), Inverted(32))


def make_temporal() -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(80, 192, 5, padding=2),
        nn.ReLU(),
        nn.Conv1d(192, 192, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv1d(192, 96, 1),
    )


def make_dense() -> nn.Module:
    return nn.Sequential(
        nn.Linear(256, 512),
        nn.ReLU(),
        nn.Linear(512, 512),
        nn.ReLU(),
        nn.Linear(512, 64),
    )


NETWORKS = [
    Block("Three 3×3, pools", make_reader, (1, 1, 32, 256)),
    Block("Inverted residuals", make_mobile, (1, 3, 64, 128)),
    Block("Three over time", make_temporal, (1, 80, 400)),
    Block("Dense, one row", make_dense, (1, 256), 0),
    Block("Dense, 64 rows", make_dense, (64, 256), 0),
    Block("Transformer", lambda: Transformer(256, 4), (1, 200, 256), 1),
]


def quantize(model: bytes, feeds: Feeds, form: str, folder: Path) -> bytes:
    """Returns the model in one of `FORMS`."""
    plain, quantized = folder / "f32.onnx", folder / "int8.onnx"
    plain.write_bytes(model)
    logging.disable(logging.WARNING)
    unsigned = quantization.QuantType.QUInt8
    samples: Iterator[Feeds] = iter([feeds])
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    if form == "dynamic":
        quantization.quantize_dynamic(plain, quantized, weight_type=unsigned)
    elif form == FORMS[-1]:
        quantization.quantize_static(plain, quantized, reader)
    else:
        quantization.quantize_static(
            plain,
            quantized,
            reader,
            quant_format=quantization.QuantFormat[form],
            activation_type=unsigned,
            per_channel=True,
            reduce_range=True,
        )
    return quantized.read_bytes()
