"""An ONNX backend, as `onnx.backend.test` takes. It needs the `onnx` package."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from ._errors import InvalidArgument
from ._session import InferenceSession


class PreparedModel(base.BackendRep):
    """A session that also takes its inputs by position."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        if not isinstance(inputs, Mapping):
            names = [port.name for port in self.session.get_inputs()]
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(names):
                raise InvalidArgument(f"got {len(values)} inputs for {names}")
            inputs = dict(zip(names, values, strict=True))
        names = [port.name for port in self.session.get_outputs()]
        outputs: tuple[Any, ...] = base.namedtupledict("Outputs", names)(
            *self.session.run(None, inputs, **kwargs)
        )
        return outputs


class Backend(base.Backend):
    """Keyword arguments are those of `InferenceSession`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        if not cls.supports_device(device):
            raise InvalidArgument(f"the backend runs on CPU, not on {device}")
        if isinstance(model, onnx.ModelProto):
            model = model.SerializeToString()
        # The test runner passes its own tolerances along.
        options = {k: v for k, v in kwargs.items() if k not in ("rtol", "atol")}
        return PreparedModel(InferenceSession(model, **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        ports = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(np.asarray(value).dtype),
                np.shape(value),
            )
            for name, value in inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(n) for n in node.output if n]
        version = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        model = helper.make_model(
            helper.make_graph([node], node.op_type, ports, results),
            opset_imports=[helper.make_opsetid("", version)],
        )
        return cls.prepare(model, device, **kwargs).run(inputs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
