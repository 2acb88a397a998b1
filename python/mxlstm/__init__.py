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
from ._replace import replace_onnxruntime
from ._session import InferenceSession
from ._settings import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from ._values import IOBinding, OrtValue

__version__ = "0.1.0"

__all__ = [
    "AsyncRuntime",
    "CompileError",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "ModelError",
    "ModelMetadata",
    "NodeArg",
    "Options",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "Stopped",
    "Stream",
    "compile",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "preload_dlls",
    "replace_onnxruntime",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
