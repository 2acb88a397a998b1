"""Recurrent cells that ONNX has no operator for, as their authors export them."""

import io
import warnings
from collections.abc import Callable

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from .harness import Array

Export = tuple[bytes, dict[str, Array]]


class Mamba(nn.Module):  # type: ignore[misc]
    """A step of a selective state space, after a short causal convolution."""

    def __init__(self, width: int, order: int = 16, taps: int = 4) -> None:
        super().__init__()
        inner, rank = 2 * width, max(width // 16, 1)
        self.states = [(1, inner, taps), (1, inner, order)]
        self.sizes = [rank, order, order]
        self.expand = nn.Linear(width, 2 * inner, bias=False)
        self.select = nn.Linear(inner, sum(self.sizes), bias=False)
        self.step, self.reduce = nn.Linear(rank, inner), nn.Linear(inner, width)
        self.filter = nn.Parameter(torch.randn(inner, taps) / taps)
        self.decay = nn.Parameter(-torch.rand(inner, order))
        self.skip = nn.Parameter(torch.rand(inner))

    def forward(self, x: Tensor, past: Tensor, h: Tensor) -> tuple[Tensor, ...]:
        u, gate = self.expand(x).chunk(2, -1)
        past = torch.cat([past[..., 1:], u[..., None]], -1)
        u = silu((past * self.filter).sum(-1))
        step, b, c = self.select(u).split(self.sizes, -1)
        step = softplus(self.step(step))[..., None]
        h = h * (step * self.decay).exp() + step * u[..., None] * b[:, None]
        y = (h * c[:, None]).sum(-1) + self.skip * u
        return self.reduce(y * silu(gate)), past, h


class Rwkv(nn.Module):  # type: ignore[misc]
    """A step of RWKV-4's mixing over time, whose sums carry their exponent."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.states = [(1, width)] * 4
        self.norm = nn.LayerNorm(width)
        self.linear = nn.ModuleList(nn.Linear(width, width, False) for _ in range(4))
        self.mix = nn.Parameter(torch.rand(3, width))
        self.bonus = nn.Parameter(torch.randn(width))
        self.decay = nn.Parameter(-torch.rand(width))

    def forward(
        self, x: Tensor, last: Tensor, top: Tensor, bottom: Tensor, power: Tensor
    ) -> tuple[Tensor, ...]:
        now = self.norm(x)
        k, v, r = (
            self.linear[i](now * self.mix[i] + last * (1 - self.mix[i]))
            for i in range(3)
        )

        def add(old: Tensor, new: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            most = torch.maximum(old, new)
            kept, added = (old - most).exp(), (new - most).exp()
            return kept * top + added * v, kept * bottom + added, most

        a, b, _ = add(power, self.bonus + k)
        y = x + self.linear[3](r.sigmoid() * a / b)
        return y, now, *add(power + self.decay, k)


class MatrixLstm(nn.Module):  # type: ignore[misc]
    """A step of xLSTM's mLSTM, whose cell is a matrix for each head."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.split = (1, heads, width // heads)
        self.states = [(*self.split, width // heads), self.split, (1, heads, 1)]
        self.project = nn.Linear(width, 4 * width)
        self.gates = nn.Linear(width, 2 * heads)

    def forward(self, x: Tensor, c: Tensor, n: Tensor, m: Tensor) -> tuple[Tensor, ...]:
        q, k, v, o = (part.view(self.split) for part in self.project(x).chunk(4, -1))
        k = k / self.split[-1] ** 0.5
        i, f = self.gates(x)[..., None].chunk(2, 1)
        f = m - softplus(-f)
        m = torch.maximum(f, i)
        i, f = (i - m).exp(), (f - m).exp()
        c = f[..., None] * c + (i * k)[..., None] * v[..., None, :]
        n = f * n + i * k
        scale = torch.maximum((n * q).sum(-1, True).abs(), (-m).exp())
        y = o.sigmoid() * (q[..., None, :] @ c)[..., 0, :] / scale
        return y.flatten(1), c, n, m


def export_step(kind: Callable[[int], Mamba | Rwkv | MatrixLstm], width: int) -> Export:
    torch.manual_seed(0)
    cell, file = kind(width).eval(), io.BytesIO()
    feeds = {"x": torch.randn(1, width)}
    feeds |= {f"s{i}": torch.rand(shape) for i, shape in enumerate(cell.states)}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            cell,
            tuple(feeds.values()),
            file,
            input_names=list(feeds),
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue(), {name: value.numpy() for name, value in feeds.items()}


def export_min_gru(width: int, steps: int = 100) -> Export:
    """minGRU's gates read only the input, so its Scan holds no product."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        min_gru (float[T, {width}] x, float[{width}] h)
            => (float[T, {width}] y, float[{width}] last) {{
          logits = MatMul(x, gate)
          gates = Sigmoid(logits)
          candidates = MatMul(x, candidate)
          last, y = Scan<num_scan_inputs = 2, body = step (
              float[{width}] old, float[{width}] z, float[{width}] c)
              => (float[{width}] new, float[{width}] out) {{
            change = Sub(c, old)
            part = Mul(z, change)
            new = Add(old, part)
            out = Identity(new)
          }}>(h, gates, candidates)
        }}""")
    random = np.random.default_rng(0)
    for name in "gate", "candidate":
        weights = random.standard_normal((width, width), np.float32) / width**0.5
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    x = random.standard_normal((steps, width), np.float32)
    return model.SerializeToString(), {"x": x, "h": np.zeros(width, np.float32)}


#: Each takes a width, and gives an ONNX file and inputs for it.
CELLS: dict[str, Callable[[int], Export]] = {
    "Mamba step": lambda width: export_step(Mamba, width),
    "RWKV step": lambda width: export_step(Rwkv, width),
    "mLSTM step": lambda width: export_step(MatrixLstm, width),
    "minGRU Scan": export_min_gru,
}
