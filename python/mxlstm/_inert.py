"""The names with which programs tune ONNX Runtime's log, allocators and pools.

A compiled model has none of those, so these are accepted and change nothing.
"""

import enum
from typing import Any


class OrtAllocatorType(enum.IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(enum.IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = CPU = -1
    DEFAULT = 0


class OrtMemoryInfo:
    def __init__(
        self, name: str, allocator_type: int, device_id: int, mem_type: int
    ) -> None:
        self.name, self.allocator_type = name, allocator_type
        self.device_id, self.mem_type = device_id, mem_type


class OrtArenaCfg:
    def __init__(self, *settings: Any) -> None:
        self.settings = settings


def _accept(*arguments: Any, **options: Any) -> None:
    """Does nothing, since mxlstm has no such thing to set."""


create_and_register_allocator = create_and_register_allocator_v2 = _accept
disable_telemetry_events = enable_telemetry_events = _accept
preload_dlls = set_global_thread_pool_sizes = _accept
set_default_logger_severity = set_default_logger_verbosity = _accept
set_default_logger_callback = _accept
