"""ONNX Runtime's `OrtValue` and `IOBinding`, over NumPy's arrays."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ._errors import InvalidArgument
from ._ports import Array, NodeArg

#: NumPy's types, by ONNX's numbers.
_TYPES = dict(enumerate(["f4", "u1", "i1", "u2", "i2", "i4", "i8"], 1))
_TYPES |= dict(enumerate(["?", "f2", "f8", "u4", "u8"], 9))


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise InvalidArgument(f"mxlstm has no device {device_type!r}")


def _to_dtype(element_type: Any) -> np.dtype[Any]:
    if isinstance(element_type, int) and element_type not in _TYPES:
        raise InvalidArgument(f"NumPy has no type for ONNX's type {element_type}")
    return np.dtype(_TYPES.get(element_type, element_type))


def _view(element_type: Any, shape: Sequence[int], address: int) -> Array:
    dtype = _to_dtype(element_type)
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class OrtValue:
    """A tensor, which shares the memory of the array that it is made from."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        _require_cpu(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: Array, onnx_element_type: int
    ) -> Self:
        return cls(np.asarray(data, order="C").view(_to_dtype(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> Self:
        _require_cpu(device_type)
        return cls(np.zeros(shape, _to_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any) -> Self:
        return cls(np.from_dlpack(data))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def numpy(self) -> Array:
        return self._array

    def update_inplace(self, data: "Array | OrtValue") -> None:
        array, own = np.asarray(data), self._array
        if (array.dtype, array.shape) != (own.dtype, own.shape):
            given, wanted = (f"{a.dtype}{list(a.shape)}" for a in (array, own))
            raise InvalidArgument(f"{given} cannot fill {wanted}")
        own[...] = array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return NodeArg._from_port(("", self._array.dtype.name, [])).type

    def element_type(self) -> int:
        return next(code for code, name in _TYPES.items() if self._array.dtype == name)

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False


class IOBinding:
    """The inputs and outputs of later calls. They are used where they are."""

    def __init__(self, session: Any = None) -> None:
        self._inputs: dict[str, Array] = {}
        #: Where each output goes, or None if the call allocates it.
        self._outputs: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self._inputs[name] = _view(element_type, shape, buffer_ptr)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise InvalidArgument(f"the memory for {name!r} needs a type and a shape")
        else:
            self._outputs[name] = OrtValue(_view(element_type, shape, buffer_ptr))

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self._results]

    def synchronize_inputs(self) -> None:
        """Returns at once, since no device has work in flight."""

    synchronize_outputs = synchronize_inputs

    def _deliver(self, arrays: Sequence[Array]) -> None:
        self._results = []
        for place, array in zip(self._outputs.values(), arrays, strict=True):
            # The model has written there itself, unless that was unsafe.
            if place and place.numpy() is not array:
                place.update_inplace(array)
            self._results.append(place or OrtValue(array))
