"""Compiles the example model, runs it, checks it against NumPy and times it.

usage: python examples/demo/demo.py FOLDER
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from model import Forecaster, make_tones

TOOLS = Path(__file__).parents[2] / "build" / "bin"
TOLERANCE = 1e-4


def run(tool: str, *arguments: str | Path) -> None:
    command = [os.path.relpath(TOOLS / tool), *map(str, arguments)]
    print(f"\n$ {shlex.join(command)}", flush=True)
    if subprocess.run(command, check=False).returncode:
        sys.exit(1)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    source, library = folder / "forecast.onnx", folder / "forecast.so"
    model = Forecaster.fit()
    tones = make_tones(steps=101, count=4, seed=2)
    onnx.save(model.to_onnx(), source)
    np.save(folder / "samples.npy", tones[:-1].astype(np.float32))
    print(f"Wrote {source}, an LSTM that predicts the next sample of a tone.")

    run("mx-compile", source, "--state=next_h=h", "--state=next_c=c", "-o", library)
    print(f"Wrote {library} ({library.stat().st_size // 1024} KB) and its C header.")
    samples = f"--input=samples={folder / 'samples.npy'}"
    run("mx-run", library, samples, "--output-dir", folder, "--benchmark")

    forecast = np.load(folder / "output_0.npy")
    miss = np.abs(forecast - tones[1:]).mean()
    difference = np.abs(forecast - model.predict(tones[:-1])).max()
    print(f"\nThe forecast misses the next sample by {miss:.3f} on average.")
    if not difference <= TOLERANCE:
        sys.exit(f"error: it differs from NumPy's by {difference:.1e}")
    print(f"It matches NumPy in float64, within {difference:.1e}.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
