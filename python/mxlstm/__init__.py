"""Compiles recurrent networks to native code, behind ONNX Runtime's interface.

import mxlstm as ort

session = ort.InferenceSession("model.onnx")
outputs = session.run(None, {"x": x})
"""

from ._async import AsyncRuntime, Stream
from ._compiler import compile
from ._errors import CompileError, Error, InvalidArgument, ModelError, Stopped
from ._options import Options
from ._ports import ModelMetadata, NodeArg
from ._session import InferenceSession
from ._settings import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)

__version__ = "0.1.0"

__all__ = [
    "AsyncRuntime",
    "CompileError",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgument",
    "ModelError",
    "ModelMetadata",
    "NodeArg",
    "Options",
    "RunOptions",
    "SessionOptions",
    "Stopped",
    "Stream",
    "compile",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]
