"""A compiled model as a layer of PyTorch, which only this module imports.

layer = mxlstm.torch.Module("model.onnx")
optimizer = torch.optim.Adam(layer.parameters())
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Unpack

import torch
from torch.autograd import forward_ad

from . import _compiler
from ._errors import InvalidArgument
from ._options import Options, PathLike, to_flags
from ._session import InferenceSession
from ._source import Model, Source

__all__ = ["Module"]

Tensors = tuple[torch.Tensor, ...]

_REAL_TYPES = [f"tensor({t})" for t in ("float", "double", "float16", "bfloat16")]


def _run(session: InferenceSession, tensors: Sequence[torch.Tensor]) -> Tensors:
    feed = {
        port.name: tensor.detach().numpy()
        for port, tensor in zip(session.get_inputs(), tensors, strict=True)
    }
    return tuple(map(torch.from_numpy, session.run(None, feed)))


def _has_tangent(tensors: Sequence[torch.Tensor]) -> bool:
    return any(forward_ad.unpack_dual(x).tangent is not None for x in tensors)


class _Program:
    """A compiled function of tensors, which compiles its derivatives on demand."""

    def __init__(self, session: InferenceSession, checkpoint: bool | None) -> None:
        self.session = session
        self.names = [port.name for port in session.get_inputs()]
        self.num_outputs = len(session.get_outputs())
        self._checkpoint = checkpoint
        self._derived: dict[tuple[str, tuple[str, ...]], InferenceSession] = {}

    def __call__(self, tensors: Sequence[torch.Tensor]) -> Tensors:
        wrt: tuple[str, ...] = ()
        if torch.is_grad_enabled():
            wrt = tuple(n for n, x in zip(self.names, tensors) if x.requires_grad)
        return tuple(_Function.apply(self, wrt, *tensors)[: self.num_outputs])

    def get_half(self, mode: Any, wrt: tuple[str, ...]) -> InferenceSession:
        """Returns a half of the adjoint, whose gradients are in the order of `wrt`."""
        if (mode, wrt) not in self._derived:
            # A weight is an input only while `wrt` names it.
            weights = [n for n in self.session.get_defaults() if n not in wrt]
            # A comma would separate two names.
            names = [name.replace(",", "?") for name in (*wrt, *weights)]
            self._derived[mode, wrt] = self.session._derive(
                mode=mode, wrt=names, checkpoint=self._checkpoint
            )
        return self._derived[mode, wrt]

    def _differentiate(self, mode: str) -> "_Program":
        """Goes through IR, in which weights are inputs like any other."""
        own, name = self.session._options, "model.mlir"
        options = Options(
            threads=own.get("threads"),
            target=own.get("target"),
            backend=own.get("backend"),
            plugins=own.get("plugins"),
        )
        # With `wrt`, no initializer becomes an input unasked.
        real = [p.name for p in self.session.get_inputs() if p.type in _REAL_TYPES]
        wrt = own.get("wrt") or [each.replace(",", "?") for each in real]
        flags = [*to_flags(own | {"wrt": wrt, "overridable": None}), "--emit=lowered"]
        text = _compiler.capture("mx-compile", self.session._source, flags)
        primal = Source(name, {name: text}, None)
        flags = [*to_flags(options), f"--mode={mode}", "--emit=differentiated"]
        text = _compiler.capture("mx-compile", primal, flags)
        # This frees the names of the new ports for the next derivative's.
        text = text.replace(b'mx.name = "', b'mx.name = "_')
        session = object.__new__(InferenceSession)
        session._settings = self.session._settings
        session._open(Source(name, {name: text}, None), options)
        return _Program(session, None)

    @functools.cached_property
    def tangent(self) -> "_Program":
        """Also takes a tangent for each real input, and gives one for each output."""
        return self._differentiate("tangent")

    @functools.cached_property
    def adjoint(self) -> "_Program":
        """Also takes a seed for each real output, and gives each input's gradient."""
        return self._differentiate("adjoint")


def _pick(values: Sequence[Any], chosen: Sequence[bool]) -> list[Any]:
    return [value for value, is_chosen in zip(values, chosen) if is_chosen]


def _spread(values: Sequence[Any], chosen: Sequence[bool]) -> list[Any]:
    """Undoes `_pick`, with None in the gaps."""
    rest = iter(values)
    return [next(rest) if is_chosen else None for is_chosen in chosen]


class _Function(torch.autograd.Function):  # type: ignore[misc]
    """Its results are a program's outputs, and then what its adjoint has saved."""

    @staticmethod
    def forward(
        program: _Program, wrt: tuple[str, ...], *inputs: torch.Tensor
    ) -> Tensors:
        return _run(
            program.get_half("forward", wrt) if wrt else program.session, inputs
        )

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], results: Tensors) -> None:
        ctx.program, ctx.wrt, *inputs = arguments
        count = ctx.program.num_outputs
        ctx.real_inputs = [x.is_floating_point() for x in inputs]
        ctx.real_results = [y.is_floating_point() for y in results[:count]]
        ctx.real_results += [False] * (len(results) - count)
        ctx.shapes = [(y.shape, y.dtype) for y in _pick(results, ctx.real_results)]
        ctx.mark_non_differentiable(*_pick(results, [not r for r in ctx.real_results]))
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs, *results[count:])
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor | None) -> tuple[Any, ...]:
        program, saved = ctx.program, ctx.saved_tensors
        inputs = saved[: len(program.names)]
        real = [
            torch.zeros(shape, dtype=dtype) if seed is None else seed
            for seed, (shape, dtype) in zip(_pick(seeds, ctx.real_results), ctx.shapes)
        ]
        is_covered = set(_pick(program.names, ctx.needs_input_grad[2:])) <= set(ctx.wrt)
        # The halves are quicker, but only the whole adjoint has derivatives.
        if torch.is_grad_enabled() or _has_tangent([*inputs, *real]) or not is_covered:
            gradients = program.adjoint([*inputs, *real])[program.num_outputs :]
            return None, None, *_spread(gradients, ctx.real_inputs)
        gradients = _run(program.get_half("backward", ctx.wrt), [*saved, *real])
        return None, None, *_spread(gradients, [n in ctx.wrt for n in program.names])

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor | None) -> tuple[Any, ...]:
        inputs = ctx.saved_tensors
        real = [
            torch.zeros_like(x) if tangent is None else tangent
            for x, tangent in _pick(list(zip(inputs, tangents[2:])), ctx.real_inputs)
        ]
        results = ctx.program.tangent([*inputs, *real])[ctx.program.num_outputs :]
        return tuple(_spread(results, ctx.real_results))

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], *arguments: Any) -> tuple[Tensors, int]:
        """Takes the members of a batch in turn."""
        members = [
            _Function.apply(
                *arguments[:2],
                *(
                    x if a is None else x.select(a, n)
                    for x, a in zip(arguments[2:], axes[2:])
                ),
            )
            for n in range(info.batch_size)
        ]
        return tuple(map(torch.stack, zip(*members))), 0


class Module(torch.nn.Module):  # type: ignore[misc]
    """A model whose forward and backward passes mx compiles, on the CPU.

    The weights that `wrt` names, by default all, are its parameters, but for the
    running statistics of batch normalisation, which are buffers. It takes the
    model's inputs in order or by name, and returns one output as a tensor and
    several as a tuple. It has derivatives of any order, in both modes.
    """

    def __init__(self, model: Model, **options: Unpack[Options]) -> None:
        super().__init__()
        if options.get("mode") or options.get("state") or options.get("stream"):
            raise InvalidArgument("a Module takes no mode, state or stream")
        if options.get("precision") not in (None, "f32"):
            raise InvalidArgument(
                "a Module's weights change, so it takes no precision; "
                "train it, and compile the file that save_onnx writes"
            )
        if options.get("wrt") is None:
            options["wrt"] = ["*"]
        checkpoint = options.pop("checkpoint", None)
        session = InferenceSession(model, **options)
        self._program = _Program(session, checkpoint)
        defaults, statistics, hoisted = session.get_defaults(), [], []
        if session._source.is_onnx:
            description = _compiler.describe(session._source, options)
            statistics, hoisted = description["statistics"], description["hoisted"]
        #: How many of the weights are initializers of the main graph.
        self._initializers = len(defaults.keys() - set(hoisted))

        #: The attribute that holds each weight, by the model's name for it.
        self._places: dict[str, str] = {}
        self.weights = torch.nn.ParameterList()
        for index, (name, value) in enumerate(defaults.items()):
            if name in statistics:
                self._places[name] = f"statistic_{index}"
                self.register_buffer(self._places[name], torch.from_numpy(value))
            else:
                self._places[name] = f"weights.{len(self.weights)}"
                self.weights.append(torch.from_numpy(value))
        self.register_state_dict_post_hook(_name_weights)
        self.register_load_state_dict_pre_hook(_place_weights)

    def _get_stored(self) -> dict[str, torch.Tensor]:
        return {n: operator.attrgetter(at)(self) for n, at in self._places.items()}

    def named_weights(self) -> dict[str, torch.nn.Parameter]:
        """Returns the parameters by the names that the model gives them."""
        stored = self._get_stored()
        return {
            n: stored[n] for n, at in self._places.items() if at.startswith("weights")
        }

    def forward(
        self, *inputs: torch.Tensor, **named: torch.Tensor
    ) -> torch.Tensor | Tensors:
        ports = self._program.session.get_inputs()
        expected = [port.name for port in ports if port.name not in self._places]
        feed = dict(zip(expected, inputs)) | named
        if len(inputs) + len(named) != len(expected) or feed.keys() != set(expected):
            raise InvalidArgument(f"the model takes the inputs {expected}")
        feed |= self._get_stored()
        # As with PyTorch's own layers that autocast leaves in float32.
        if torch.is_autocast_enabled("cpu"):
            for port in ports:
                if port.type == "tensor(float)" and feed[port.name].is_floating_point():
                    feed[port.name] = feed[port.name].float()
        outputs = self._program([feed[port.name] for port in ports])
        return outputs[0] if len(outputs) == 1 else outputs

    def save_onnx(self, path: PathLike) -> None:
        """Writes a copy of the ONNX model that holds the current weights."""
        weights = {n: w.detach().numpy() for n, w in self._get_stored().items()}
        self._program.session.save_onnx(path, weights)


def _name_weights(module: Module, state: dict[str, Any], prefix: str, _: Any) -> None:
    state.update(
        {prefix + n: state.pop(prefix + at) for n, at in module._places.items()}
    )


def _place_weights(module: Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    """Takes the model's names, or the positions that release 0.1 saved."""
    names = list(module._places)
    if not any(prefix + name in state for name in names):
        names = [f"weights.{index}" for index in range(len(names))]
        # Those in Constant nodes come last, and were not saved then.
        stored = list(zip(names, module._get_stored().values()))
        for name, value in stored[module._initializers :]:
            state.setdefault(prefix + name, value)
    places = zip(names, module._places.values())
    state.update(
        {prefix + at: state.pop(prefix + n) for n, at in places if prefix + n in state}
    )
