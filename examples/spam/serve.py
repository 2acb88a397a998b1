"""Scores lines of standard input through the asynchronous runtime.

One thread reads and tokenizes while another scores and a third prints.
"""

import argparse
import string
import sys
from pathlib import Path
from typing import Any

import mxlstm
from mxlstm.text import Tokenizer


def serve(library: Path) -> None:
    tokenizer = Tokenizer("characters")

    def read() -> dict[str, Any] | None:
        line = sys.stdin.buffer.readline()
        text = line.decode("utf-8-sig", "surrogateescape").strip(string.whitespace)
        return {"hashes": tokenizer.tokenize(text)} if line else None

    def write(outputs: list[Any]) -> None:
        odds = outputs[0].item()
        print(f"{'spam' if odds > 0 else 'ham'}\t{odds:.3f}", flush=True)

    with mxlstm.AsyncRuntime(mxlstm.InferenceSession(library)) as runtime:
        runtime.connect(read, write)
        runtime.start()
        runtime.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", nargs="?", type=Path, default="build/spam/spam.so")
    try:
        serve(parser.parse_args().library)
    except (OSError, mxlstm.Error) as error:
        sys.exit(f"error: {error}")
