"""Steps of Mamba, RWKV and mLSTM, and minGRU as a Scan."""

from collections.abc import Iterator

from ..engines import load_onnxruntime
from ..harness import Settings, Table
from ..whole import time_models
from ..workloads import Recorded

WIDTHS = [64, 256]


def run(settings: Settings) -> Iterator[Table]:
    # This imports PyTorch, which the other suites may do without.
    from ..cells import CELLS

    models = []
    for kind, export in CELLS.items():
        for width in WIDTHS:
            if settings.selects(name := f"{kind}, {width}"):
                file, feeds = export(width)
                expected = load_onnxruntime(file, feeds, 1)()
                models.append(Recorded(name, file, feeds, expected))
    for threads in settings.threads:
        yield time_models(settings, "Other cells", models, threads)[0]
