"""Reads a file of `label<TAB>text` lines, or a CSV file of those columns."""

import csv
import string
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LABELS = {"spam": True, "ham": False, "1": True, "0": False}
#: Far above the length of any message.
csv.field_size_limit(1 << 30)

#: A line's number, its label and its text.
Row = tuple[int, str, str]


class Message(NamedTuple):
    is_spam: bool
    text: str


def read(path: Path) -> list[Message]:
    """Returns the messages in order, or raises ValueError naming the line.

    A file is CSV if its name ends in `.csv`. White space around a text is dropped.
    A first row whose label is unknown is a header.
    """
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        split = _split_csv if path.suffix.lower() == ".csv" else _split_tabs
        rows = list(split(path, file))
    messages = []
    for number, field, text in rows:
        label = field.strip().lower()
        if label in LABELS:
            messages.append(Message(LABELS[label], text.strip(string.whitespace)))
        elif number != rows[0][0]:
            raise ValueError(f"{path}:{number}: the label {field!r} is not spam or ham")
    return messages


def _split_tabs(path: Path, lines: Iterator[str]) -> Iterator[Row]:
    """Quote marks in a text are ordinary characters."""
    for number, line in enumerate(lines, 1):
        field, tab, text = line.partition("\t")
        if line.strip():
            if not tab:
                raise ValueError(f"{path}:{number}: expected label<TAB>text in UTF-8")
            yield number, field, text


def _split_csv(path: Path, lines: Iterator[str]) -> Iterator[Row]:
    """Columns past the second that have no name hold the rest of a text, which a
    spreadsheet has split at its commas."""
    reader = csv.reader(lines, strict=True)
    is_first = True
    try:
        for fields in reader:
            place = f"{path}:{reader.line_num}"
            if not "".join(fields).strip():
                continue
            if len(fields) < 2:
                raise ValueError(f"{place}: expected label,text in UTF-8")
            label, text, *rest = fields
            if (
                is_first
                and label.strip().lower() not in LABELS
                and "".join(rest).strip()
            ):
                raise ValueError(f"{place}: expected no columns but label and text")
            is_first = False
            while rest and not rest[-1].strip():
                rest.pop()
            yield reader.line_num, label, ",".join([text, *rest])
    except csv.Error as error:
        raise ValueError(f"{path}:{reader.line_num}: {error}") from None
