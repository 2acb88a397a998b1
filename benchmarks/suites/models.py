"""The small models in the folder that --models names, as they are shipped."""

from collections.abc import Iterator

from ..harness import Settings, Table
from ..whole import time_models
from ..workloads import read_models


def run(settings: Settings) -> Iterator[Table]:
    models = list(read_models(settings, settings.models))
    for threads in settings.threads:
        table, gains = time_models(settings, "Models", models, threads)
        table.mean_at_least("the speed-ups", gains, 3)
        yield table
