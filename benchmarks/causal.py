"""Causal networks, exported whole and as their authors would stream them by hand."""

import io
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor, nn


class Network(nn.Module):  # type: ignore[misc]
    """Causal convolutions, and then perhaps a recurrent layer."""

    def __init__(self, convolutions: list[nn.Conv1d], last: nn.Module | None) -> None:
        super().__init__()
        self.convolutions, self.last = nn.ModuleList(convolutions), last
        #: The frames that each convolution looks back on.
        self.reaches = [
            (c.kernel_size[0] - 1) * c.dilation[0] + 1 - c.stride[0]
            for c in convolutions
        ]

    def make_states(self) -> list[Tensor]:
        pairs = zip(self.convolutions, self.reaches)
        states = [torch.zeros(1, c.in_channels, reach) for c, reach in pairs]
        if self.last:
            count = 2 if isinstance(self.last, nn.LSTM) else 1
            states += [torch.zeros(1, 1, self.last.hidden_size) for _ in range(count)]
        return states

    def forward(self, x: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        """Without states, this takes a whole sequence."""
        kept = []
        for n, (convolve, reach) in enumerate(zip(self.convolutions, self.reaches)):
            if states:
                past = torch.cat([states[n], x], 2)
                kept.append(past[..., -reach:])
            else:
                past = nn.functional.pad(x, (reach, 0))
            y = torch.tanh(convolve(past))
            is_residual = convolve.in_channels == convolve.out_channels
            x = x + y if is_residual and convolve.stride[0] == 1 else y
        if self.last:
            first = states[len(kept) :]
            x, last = self.last(
                x.permute(2, 0, 1), first[0] if len(first) == 1 else first or None
            )
            kept += last if isinstance(last, tuple) else [last]
        return (x, *kept) if states else (x,)


@dataclass(frozen=True)
class Causal:
    name: str
    #: The inputs, outputs, taps, stride and dilation of each convolution.
    convolutions: list[tuple[int, int, int, int, int]]
    recurrent: type[nn.Module] | None
    chunk: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, self.convolutions[0][0], self.chunk

    def export(self, by_hand: bool) -> tuple[bytes, dict[str, str]]:
        """Returns an ONNX file, and the input that each of its states feeds."""
        torch.manual_seed(0)
        width = self.convolutions[-1][1]
        network = Network(
            [nn.Conv1d(*c[:4], dilation=c[4]) for c in self.convolutions],
            self.recurrent(width, width) if self.recurrent else None,
        )
        states = network.make_states() if by_hand else []
        pairs = {f"next_{n}": f"state_{n}" for n in range(len(states))}
        file = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                network,
                (torch.zeros(self.shape), *states),
                file,
                input_names=["x", *pairs.values()],
                output_names=["y", *pairs],
                dynamic_axes={} if by_hand else {"x": {2: "length"}},
                opset_version=17,
                dynamo=False,
            )
        return file.getvalue(), pairs


ENCODER = [(1, 32, 8, 4, 1), (32, 64, 8, 4, 1), (64, 128, 4, 2, 1)]
DILATED = [(32, 32, 3, 1, 2**n) for n in range(8)]
NETWORKS = [
    Causal("Conv and GRU 128, 1 frame", [(80, 128, 5, 1, 1)], nn.GRU, 1),
    Causal("Conv and GRU 128, 8 frames", [(80, 128, 5, 1, 1)], nn.GRU, 8),
    Causal("Strided encoder and LSTM, 160 samples", ENCODER, nn.LSTM, 160),
    Causal("8 dilated layers, 1 frame", DILATED, None, 1),
    Causal("8 dilated layers, 64 frames", DILATED, None, 64),
]
