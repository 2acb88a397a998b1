"""Stands in for the `onnxruntime` package."""

import sys
from types import ModuleType

from ._errors import CompileError, Error, InvalidArgument, ModelError

#: What catches each kind of ONNX Runtime's failures.
_EXCEPTIONS = {
    "EPFail": ModelError,
    "Fail": Error,
    "InvalidArgument": InvalidArgument,
    "InvalidGraph": CompileError,
    "InvalidProtobuf": CompileError,
    "NoSuchFile": FileNotFoundError,
    "NotImplemented": CompileError,
    "RuntimeException": ModelError,
}


def replace_onnxruntime() -> None:
    """Makes every later `import onnxruntime` in this process give mxlstm."""
    package = sys.modules[__name__.partition(".")[0]]
    if sys.modules.setdefault("onnxruntime", package) is not package:
        raise Error("onnxruntime is imported already; replace it before that happens")
    capi = ModuleType("onnxruntime.capi")
    state = ModuleType("onnxruntime.capi.onnxruntime_pybind11_state")
    vars(state).update(_EXCEPTIONS)
    vars(capi).update(__path__=[], onnxruntime_pybind11_state=state)
    vars(package).update(capi=capi)
    sys.modules.update({module.__name__: module for module in (capi, state)})
