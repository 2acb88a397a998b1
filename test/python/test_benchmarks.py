"""The benchmarks run, and refuse to time a wrong result. No time is judged."""

import sys

from support import ROOT, run_command


def run_benchmarks(folder, *arguments, status=0):
    command = [sys.executable, "-m", "benchmarks", "--output", folder, *arguments]
    return run_command(*command, cwd=ROOT, status=status)


BRIEFLY = ["--quick", "--seconds=0", "--rows=LSTM 1,1,128", "--flag=--backend=loops"]


def test_tables_are_printed_and_saved(tmp_path):
    printed = run_benchmarks(tmp_path, "shapes", "precision", *BRIEFLY).stdout
    # One row for the shapes, and one for each lower precision.
    assert printed.count("| LSTM 1,1,128,128 |") == 4
    assert (tmp_path / "results.md").read_text().strip() == printed.strip()


def test_wrong_output_is_not_timed(tmp_path):
    done = run_benchmarks(tmp_path, *BRIEFLY, "--flag=--precision=int8", status=1)
    assert "output 0 is off by" in done.stderr
    assert not (tmp_path / "results.md").exists()
