"""The spam example, from its corpus to the programs that use its library."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from mxlstm._tools import TOOLCHAIN

EXAMPLE = Path(__file__).parents[2] / "examples" / "spam"
read = runpy.run_path(EXAMPLE / "corpus.py")["read"]

CLEAN = 'ham\t"Hi", he said\nspam\tWin £5\u2028now\nham\ta\tb\n'
MESSAGES = [(False, '"Hi", he said'), (True, "Win £5\u2028now"), (False, "a\tb")]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n\t\n"),
        CLEAN.replace("ham", "HAM").replace("spam", " Spam "),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\ufeff\nLabel\tText\n" + CLEAN,
    ],
)
def test_a_corpus_however_it_was_saved(tmp_path, content):
    (tmp_path / "corpus.tsv").write_bytes(content.encode())
    assert read(tmp_path / "corpus.tsv") == MESSAGES


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_corpus_as_csv(tmp_path, newline):
    rows = 'v1,v2,,,\nham,"""Hi"", he said",,,\n\n,,,,\nSPAM,"Win\n£5",,,\nham,a, b,,\n'
    (tmp_path / "spam.CSV").write_bytes(rows.replace("\n", newline).encode("latin-1"))
    expected = [MESSAGES[0], (True, "Win\n\udca35"), (False, "a, b")]
    assert read(tmp_path / "spam.CSV") == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("label,text,sender\nham,a,b", ":1: expected no columns but"),
        ('ham,a\nspam,"b', ":2: unexpected end"),
        ("ham,a\nspam", ":2: expected label,text"),
    ],
)
def test_a_bad_row_is_named(tmp_path, rows, message):
    (tmp_path / "spam.csv").write_text(rows)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "spam.csv")


@pytest.mark.parametrize(
    ("line", "message"),
    [("eggs\ttext", ":4: the label 'eggs'"), ("spam,text", ":4: expected label<TAB>")],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "corpus.tsv").write_text(CLEAN + line)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "corpus.tsv")


def test_trains_and_classifies(tmp_path):
    def run(*command, text=""):
        return subprocess.check_output(command, input=text.encode()).decode()

    report = run(sys.executable, EXAMPLE / "train.py", "--output", tmp_path)
    scores = dict(field.split("=") for field in report.splitlines()[-1].split())
    assert float(scores["accuracy"]) >= 0.9 and float(scores["mcc"]) >= 0.8

    library, program = tmp_path / "spam.so", tmp_path / "classify"
    includes = ["-I", TOOLCHAIN / "include", "-I", tmp_path]
    libraries = [library, TOOLCHAIN / "lib" / "libMxTokenizer.a"]
    run("cc", EXAMPLE / "classify.c", *includes, *libraries, "-o", program)
    lines = (
        "\ufeffWIN a FREE £100 prize! Call 09050000099 now\r\nsee you at home\n\n\0é"
    )
    answers = run(program, text=lines)
    assert answers.split()[:4:2] == ["spam", "ham"] and answers.count("\n") == 4
    assert run(sys.executable, EXAMPLE / "serve.py", library, text=lines) == answers
