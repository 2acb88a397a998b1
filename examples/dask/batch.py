"""Spreads a batch job over a Dask cluster: `batch.py MODEL.onnx [SCHEDULER]`.

Without a scheduler's address it starts two workers on this machine. The inputs
are random, and each open size is 8.
"""

import sys
from typing import Any

import mxlstm
import numpy as np
from distributed import Client


def score(shard: int, session: mxlstm.InferenceSession) -> float:
    """Stands for loading one shard of the data, and running the model on it."""
    rng = np.random.default_rng(shard)
    feed = {
        port.name: rng.standard_normal(
            [size if isinstance(size, int) else 8 for size in port.shape], np.float32
        )
        for port in session.get_inputs()
    }
    return float(session.run(None, feed)[0].mean())


def main(model: str, scheduler: str | None = None) -> None:
    session = mxlstm.InferenceSession(model)
    local = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    client: Any = Client(scheduler) if scheduler else Client(**local)
    with client:
        # Each worker unpickles the session once, and compiles for its processor.
        shared = client.scatter(session, broadcast=True, hash=False)
        scores = client.gather(client.map(score, range(16), session=shared))
    for shard, value in enumerate(scores):
        print(f"{shard}\t{value:.6f}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
