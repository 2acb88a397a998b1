"""ONNX Runtime's settings, so that code which was written for it still runs."""

import enum
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

CPU = "CPUExecutionProvider"

Providers = Sequence[str | tuple[str, dict[str, Any]]]


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads` sets the threads, with 0 meaning one.

    The other fields tune ONNX Runtime's interpreter and its log, which a
    compiled model does not have. None of them changes a result.
    """

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: int = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: int = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    execution_order: int = ExecutionOrder.DEFAULT
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _dimensions: dict[str, int] = field(default_factory=dict, init=False)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """Gives defaults to the fields that an older release did not pickle."""
        SessionOptions.__init__(self)
        for name, value in state[1].items():
            setattr(self, name, value)

    def add_free_dimension_override_by_name(self, name: str, value: int) -> None:
        """Fixes each size of an input that the model calls `name`."""
        self._dimensions[name] = value

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


@dataclass(slots=True)
class RunOptions:
    """`terminate` refuses calls that have yet to start. The rest have no effect."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entries[key]


def get_available_providers() -> list[str]:
    """Returns the one provider there is. `device=` offloads to accelerators."""
    return [CPU]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Accepts a level for ONNX Runtime's log. mxlstm writes none."""


set_default_logger_verbosity = set_default_logger_severity


def disable_telemetry_events() -> None:
    """Does nothing, since mxlstm sends none."""


def preload_dlls(*arguments: Any, **options: Any) -> None:
    """Does nothing, since mxlstm needs no library of CUDA's."""


def warn_of_unmet(options: SessionOptions | None, providers: Providers | None) -> None:
    """Warns of each request whose effect the caller would miss."""
    providers = [providers] if isinstance(providers, str) else providers
    names = [each if isinstance(each, str) else each[0] for each in providers or []]
    unmet = [f"has no provider {name}, and uses {CPU}" for name in names if name != CPU]
    if options and options.enable_profiling:
        unmet.append("writes no profile; use mx-run --profile")
    if options and options.optimized_model_filepath:
        unmet.append("writes no optimised ONNX file; use mxlstm.compile")
    for message in unmet:
        warnings.warn(f"mxlstm {message}", stacklevel=3)
