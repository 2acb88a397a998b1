"""The large models in the folder that --large names, as they are shipped."""

from collections.abc import Iterator

from ..harness import Settings, Table
from ..whole import time_models
from ..workloads import read_models


def run(settings: Settings) -> Iterator[Table]:
    models = list(read_models(settings, settings.large))
    for threads in settings.threads:
        table, gains = time_models(settings, "Large models", models, threads)
        table.mean_at_least("the speed-ups", gains, 1.5)
        yield table
