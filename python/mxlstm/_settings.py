"""ONNX Runtime's settings, so that code which was written for it still runs."""

import enum
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._errors import InvalidArgument
from ._ports import Array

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
    _denoted: dict[str, int] = field(default_factory=dict, init=False)
    _weights: dict[str, Array] = field(default_factory=dict, init=False)
    _files: dict[str, bytes] = field(default_factory=dict, init=False)
    _providers: list[str] = field(default_factory=list, init=False)

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """Gives defaults to the fields that an older release did not pickle."""
        SessionOptions.__init__(self)
        for name, value in state[1].items():
            setattr(self, name, value)

    def add_free_dimension_override_by_name(self, name: str, value: int) -> None:
        """Fixes each size of an input that the model calls `name`."""
        self._dimensions[name] = value

    def add_free_dimension_override_by_denotation(self, name: str, value: int) -> None:
        self._denoted[name.lower()] = value

    def add_initializer(self, name: str, value: Any) -> None:
        """Compiles the model with this value for a weight."""
        self._weights[name] = np.asarray(value)

    def add_external_initializers(
        self, names: Sequence[str], values: Sequence[Any]
    ) -> None:
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        """Gives the contents of all the model's files of external data."""
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            relative = os.path.normpath(name)
            if os.path.isabs(relative) or relative.split(os.sep)[0] in (".", ".."):
                raise InvalidArgument(f"{name!r} is outside the model's folder")
            self._files[relative] = bytes(memoryview(buffer).cast("B")[:length])

    def add_provider(self, provider_name: str, provider_options: Any) -> None:
        self._providers.append(provider_name)

    def has_providers(self) -> bool:
        return bool(self._providers)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


@dataclass(slots=True)
class RunOptions:
    """Setting `terminate` ends the calls that use these. The rest have no effect."""

    #: `terminate`, where a running model can read it.
    _stop: Array = field(
        default_factory=lambda: np.zeros(1, np.int32), init=False, compare=False
    )
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        if name == "terminate":
            self._stop[0] = bool(value)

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


def get_version_string() -> str:
    from . import __version__

    return __version__


def get_build_info() -> str:
    return f"mxlstm {get_version_string()}"


#: What `set_seed` was last given.
seed: int | None = None


def set_seed(value: int) -> None:
    """Seeds the random numbers of every session that is created later."""
    global seed
    seed = value % 2**64


def warn_of_unmet(options: SessionOptions | None, providers: Providers | None) -> None:
    """Warns of each request whose effect the caller would miss."""
    providers = [providers] if isinstance(providers, str) else providers
    names = [each if isinstance(each, str) else each[0] for each in providers or []]
    names += options._providers if options else []
    unmet = [f"has no provider {name}, and uses {CPU}" for name in names if name != CPU]
    if options and options.enable_profiling:
        unmet.append("writes no profile; use mx-run --profile")
    if options and options.optimized_model_filepath:
        unmet.append("writes no optimised ONNX file; use mxlstm.compile")
    for message in unmet:
        warnings.warn(f"mxlstm {message}", stacklevel=3)
