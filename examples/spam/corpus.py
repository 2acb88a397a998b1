"""Reads a file of `label<TAB>text` lines."""

import string
from pathlib import Path
from typing import NamedTuple

LABELS = {"spam": True, "ham": False, "1": True, "0": False}


class Message(NamedTuple):
    is_spam: bool
    text: str


def read(path: Path) -> list[Message]:
    """Returns the messages in order, or raises ValueError naming the line.

    Quote marks in a text are ordinary characters, and white space around it is
    dropped. A first line whose label is unknown is a header.
    """
    content = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    lines = [(n, line) for n, line in enumerate(content.split("\n"), 1) if line.strip()]
    messages = []
    for number, line in lines:
        field, tab, text = line.partition("\t")
        label = field.strip().lower()
        if not tab:
            raise ValueError(f"{path}:{number}: expected label<TAB>text in UTF-8")
        if label in LABELS:
            messages.append(Message(LABELS[label], text.strip(string.whitespace)))
        elif number != lines[0][0]:
            raise ValueError(f"{path}:{number}: the label {field!r} is not spam or ham")
    return messages
