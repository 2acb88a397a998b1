"""Compiles recurrent networks to native code, behind ONNX Runtime's interface.

import mxlstm as ort

session = ort.InferenceSession("model.onnx")
outputs = session.run(None, {"x": x})
"""

from ._async import AsyncRuntime, Stream
from ._compiler import compile
from ._errors import CompileError, Error, InvalidArgument, ModelError, Stopped
from ._inert import (
    OrtAllocatorType,
    OrtArenaCfg,
    OrtMemoryInfo,
    OrtMemType,
    create_and_register_allocator,
    create_and_register_allocator_v2,
    disable_telemetry_events,
    enable_telemetry_events,
    preload_dlls,
    set_default_logger_callback,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
)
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
    get_all_providers,
    get_available_providers,
    get_build_info,
    get_device,
    get_version_string,
    set_seed,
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
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "Stopped",
    "Stream",
    "compile",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "replace_onnxruntime",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]
