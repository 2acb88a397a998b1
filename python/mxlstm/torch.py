"""A compiled model as a layer of PyTorch, which only this module imports.

layer = mxlstm.torch.Module("model.onnx")
optimizer = torch.optim.Adam(layer.parameters())
"""

from collections.abc import Sequence
from typing import Any, Unpack

import torch

from ._errors import InvalidArgument
from ._options import Options, PathLike
from ._session import InferenceSession
from ._source import Model

__all__ = ["Module"]


def _run(
    session: InferenceSession, tensors: Sequence[torch.Tensor]
) -> tuple[torch.Tensor, ...]:
    feed = {
        port.name: tensor.detach().numpy()
        for port, tensor in zip(session.get_inputs(), tensors, strict=True)
    }
    return tuple(map(torch.from_numpy, session.run(None, feed)))


class _Halves:
    """The two halves of the adjoint by some of a model's inputs."""

    def __init__(
        self, primal: InferenceSession, wrt: list[str], checkpoint: bool | None
    ) -> None:
        # A comma would separate two names.
        names = [name.replace(",", "?") for name in wrt]
        self.forward = primal._derive(mode="forward", wrt=names, checkpoint=checkpoint)
        self.backward = primal._derive(
            mode="backward", wrt=names, checkpoint=checkpoint
        )
        self.num_outputs = len(primal.get_outputs())
        self.positions = [
            wrt.index(port.name) if port.name in wrt else None
            for port in primal.get_inputs()
        ]


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, halves: _Halves, *inputs: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        results = _run(halves.forward, inputs)
        outputs = results[: halves.num_outputs]
        ctx.halves = halves
        ctx.are_real = [output.is_floating_point() for output in outputs]
        ctx.save_for_backward(*inputs, *results[halves.num_outputs :])
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *seeds: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        real = [seed for seed, is_real in zip(seeds, ctx.are_real) if is_real]
        gradients = _run(ctx.halves.backward, [*ctx.saved_tensors, *real])
        positions = ctx.halves.positions
        return None, *(None if at is None else gradients[at] for at in positions)


class Module(torch.nn.Module):  # type: ignore[misc]
    """A model whose forward and backward passes mx compiles, on the CPU.

    The weights that `wrt` names, by default all, are its parameters. It takes
    the model's inputs in order or by name, and returns one output as a tensor and
    several as a tuple. An input that requires a gradient gets one.
    """

    def __init__(self, model: Model, **options: Unpack[Options]) -> None:
        super().__init__()
        if options.get("mode") or options.get("state"):
            raise InvalidArgument("a Module takes neither mode nor state")
        if options.get("wrt") is None:
            options["wrt"] = ["*"]
        self._checkpoint = options.pop("checkpoint", None)
        self._primal = InferenceSession(model, **options)
        stored = self._primal.get_defaults()
        self._names = [port.name for port in self._primal.get_inputs()]
        self._weight_names = list(stored)
        self._halves: dict[tuple[str, ...], _Halves] = {}
        self.weights = torch.nn.ParameterList(map(torch.from_numpy, stored.values()))

    def named_weights(self) -> dict[str, torch.nn.Parameter]:
        """Returns the parameters by the names that the model gives them."""
        return dict(zip(self._weight_names, self.weights))

    def forward(
        self, *inputs: torch.Tensor, **named: torch.Tensor
    ) -> torch.Tensor | tuple[torch.Tensor, ...]:
        expected = [name for name in self._names if name not in self._weight_names]
        feed = dict(zip(expected, inputs)) | named
        if len(inputs) + len(named) != len(expected) or feed.keys() != set(expected):
            raise InvalidArgument(f"the model takes the inputs {expected}")
        wanted = [name for name in expected if feed[name].requires_grad]
        feed |= self.named_weights()
        tensors = [feed[name] for name in self._names]

        if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
            wrt = (*wanted, *self._weight_names)
            if wrt not in self._halves:
                self._halves[wrt] = _Halves(self._primal, list(wrt), self._checkpoint)
            outputs = _Function.apply(self._halves[wrt], *tensors)
        else:
            outputs = _run(self._primal, tensors)
        return outputs[0] if len(outputs) == 1 else outputs

    def save_onnx(self, path: PathLike) -> None:
        """Writes a copy of the ONNX model that holds the current parameters."""
        weights = {n: w.detach().numpy() for n, w in self.named_weights().items()}
        self._primal.save_onnx(path, weights)
