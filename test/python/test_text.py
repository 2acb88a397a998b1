"""The tokenizer and the mixer against a naive reading of their definition."""

import itertools
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from mxlstm import CompileError, InvalidArgument
from mxlstm.text import Mixer, Tokenizer

MASK = 0xFFFFFFFF


def crm114(token):
    value = len(token)
    for byte in token:
        value ^= byte * 0x01010101
        value = (value + (value >> 12 & 0xFFFF)) & MASK
        a, b, c, d = value.to_bytes(4, "big")
        value = int.from_bytes(bytes([d, b, c, a]), "big")
        value = (value << 3 | value >> 29) & MASK
    return value


def hash_tokens(tokens, hash=crm114, long_bytes=60, merge_limit=1000):
    hashes, run = [], 0
    for token in tokens:
        long = len(token) > long_bytes
        if long and 0 < run < merge_limit:
            hashes[-1] = (hashes[-1] * 0x01000193 + hash(token)) & MASK
            run += 1
        else:
            hashes.append(hash(token))
            run = int(long)
    return hashes


def words(text):
    return re.findall(rb"[^\x00-\x20\x7f]+", text)


def characters(text):
    decoded = text.decode(errors="surrogateescape")
    return [c.encode(errors="surrogateescape") for c in decoded]


def split_digits(data, last):
    spans = [match.span() for match in re.finditer(rb"[0-9]+", data)]
    if spans and spans[-1][1] == len(data) and not last:
        return spans[:-1], spans[-1][0]
    return spans, len(data)


def random_text(rng, parts):
    def part():
        return rng.choice(
            [
                rng.randbytes(rng.randrange(6)),
                bytes(rng.choices(b"abc12", k=rng.randrange(14))),
                bytes(rng.choices(b"AB09", k=rng.randrange(57, 66))),
                rng.choice("é€😀\u0800\ud7ff\U0010ffff").encode()[
                    : rng.randrange(1, 5)
                ],
                rng.choice([b"\xed\xa0\x80", b"\xe0\x80\x80", b"\xf4\x90\x80\x80"]),
                *[rng.choice([b" ", b"\r\n", b"\0", b"\x7f", b"\t"])] * 2,
            ]
        )

    return b"".join(part() for _ in range(parts))


def cut(rng, sequence):
    longest, at = rng.choice([1, 3, 70, 300, 20000]), 0
    while at < len(sequence):
        size = rng.randint(0, longest)
        yield sequence[at : at + size]
        at += size


def in_pieces(tokenizer, pieces):
    hashes = [tokenizer.feed(piece) for piece in pieces]
    return np.concatenate([*hashes, tokenizer.tokenize()]).tolist()


PATTERN = rb"^.|\b[a-c]+\b|[0-9]{2,3}|[\x80-\xff]\x00"
SPLITS = {
    "words": ({}, words),
    "characters": ({"split": "characters"}, characters),
    "regex": ({"regex": PATTERN}, re.compile(PATTERN).findall),
    "function": ({"split": split_digits}, re.compile(rb"[0-9]+").findall),
}


@pytest.mark.parametrize("name", SPLITS)
def test_pieces_never_matter(name):
    options, split = SPLITS[name]
    rng = random.Random(name)
    for parts in [0, 1, 2, 5, 20, 100, 700, 3000] * 4:
        merging = rng.choice(
            [{}, {"merge_limit": 0}, {"long_bytes": 1, "merge_limit": 3}]
        )
        tokenizer = Tokenizer(**options, **merging)
        text = random_text(rng, parts)
        expected = hash_tokens(split(text), **merging)
        assert tokenizer.tokenize(text).tolist() == expected
        assert in_pieces(tokenizer, cut(rng, text)) == expected


def test_regex_across_its_lookahead():
    rng = random.Random(0)
    runs = [rng.choice([1, 9, 65535, 65536, 70000, 140000]) for _ in range(16)]
    text = b"".join(b"x "[i % 2 :][:1] * run for i, run in enumerate(runs))
    tokenizer = Tokenizer(regex=r"\bx+", hash=len, merge_limit=0)
    for size in [999, 65536, len(text)]:
        pieces = [text[at : at + size] for at in range(0, len(text), size)]
        assert in_pieces(tokenizer, pieces) == runs[::2]


def test_regex_over_characters_skips_empty_matches():
    hashes = Tokenizer(regex=r"\pL*").tokenize("naïve, 日本 42".encode() + b"\xffok")
    assert hashes.tolist() == hash_tokens(w.encode() for w in ["naïve", "日本", "ok"])


def test_hashes():
    # XXH32's published values.
    assert Tokenizer(hash="xxhash").tokenize("a abc").tolist() == [
        0x550D7456,
        0x32D153FF,
    ]
    assert Tokenizer(hash=lambda t: -len(t)).tokenize("a").tolist() == [MASK]


def test_long_tokens_merge_in_order():
    a, b, tokenizer = "a" * 61 + " ", "b" * 61 + " ", Tokenizer()
    assert tokenizer.tokenize(a + b).tolist() != tokenizer.tokenize(b + a).tolist()
    sizes = [len(tokenizer.tokenize(a * count)) for count in (1, 1000, 1001)]
    assert sizes == [1, 1, 2]
    assert len(tokenizer.tokenize(a[1:] * 3)) == 3


def test_an_error_stays_with_its_tokenizer_and_text():
    strict, other = Tokenizer(max_token_bytes=4), Tokenizer()
    other.feed("un")
    with pytest.raises(InvalidArgument, match="max_token_bytes"):
        strict.tokenize("short words")
    assert strict.tokenize("four").tolist() == [crm114(b"four")]
    assert other.tokenize("harmed").tolist() == [crm114(b"unharmed")]


def test_an_endless_token_is_refused():
    with pytest.raises(InvalidArgument, match="max_token_bytes"):
        in_pieces(Tokenizer(max_token_bytes=99), itertools.repeat(b"x" * 4096, 1024))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"regex": "(a"}, ValueError, "missing \\)"),
        ({"split": "lines"}, ValueError, "split must be"),
        ({"hash": "md5"}, ValueError, "hash must be"),
        ({"long_bytes": -1}, ValueError, "negative"),
        ({"hash": lambda token: 1 // 0}, ZeroDivisionError, "zero"),
        ({"split": lambda data, last: None}, TypeError, "must return"),
        ({"split": lambda data, last: ([(0, 99)], 1)}, InvalidArgument, "range"),
    ],
)
def test_mistakes(options, error, message):
    with pytest.raises(error, match=message):
        Tokenizer(**options).tokenize("text")


def test_re2_is_loaded_only_when_asked_for():
    script = """if True:
        from mxlstm.text import Tokenizer
        for regex in None, "a":
            Tokenizer(regex=regex)
            print("libre2" in open("/proc/self/maps").read())
    """
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["False", "True"]


def markov(columns):
    return [
        [c if k == 0 or row >> (k - 1) & 1 else 0 for k, c in enumerate(columns)]
        for row in range(16)
    ]


OSB = [
    [(1, 3, 0, 0, 0), (1, 0, 5, 0, 0), (1, 0, 0, 11, 0), (1, 0, 0, 0, 23)],
    [(7, 13, 0, 0, 0), (7, 0, 29, 0, 0), (7, 0, 0, 51, 0), (7, 0, 0, 0, 101)],
]
WIDE = [range(MASK - 31, MASK + 1)]
MATRICES = {
    ("osb",): OSB,
    ("markov",): [markov([1, 3, 5, 11, 23]), markov([7, 13, 29, 51, 101])],
    ("unigram", "string", "string.second", "vector: 3 1 1 1 1"): [
        [[1]],
        [[1]],
        [[1, 3, 5, 7, 11]],
        [[51, 49, 43, 41, 37]],
        [[51, 49, 43, 41, 37]],
        [[1, 1, 1]],
    ],
    ("vector: 32 1 " + " ".join(map(str, WIDE[0])),): [WIDE],
}


def mix(matrices, hashes):
    rows = [row for group in zip(*matrices, strict=True) for row in group]
    window, features = [0xDEADBEEF] * 32, []
    for value in hashes:
        window = [value, *window[:-1]]
        features.append(
            [sum(c * window[k] for k, c in enumerate(row)) & MASK for row in rows]
        )
    return features


@pytest.mark.parametrize("spellings", MATRICES)
def test_features_however_the_text_is_cut(spellings):
    rng = random.Random(1)
    tokenizer, mixer = Tokenizer(), Mixer(*spellings)
    for parts in [0, 1, 3, 10, 40, 900] * 3:
        text = random_text(rng, parts)
        expected = mix(MATRICES[spellings], hash_tokens(words(text)))
        features = [mixer.feed(tokenizer.feed(piece)) for piece in cut(rng, text)]
        features.append(mixer.mix(tokenizer.tokenize()))
        assert np.concatenate(features).tolist() == expected


def test_a_mistake_in_a_matrix_is_reported():
    with pytest.raises(CompileError, match="""has '1"', which is not an integer"""):
        Mixer('vector: 1 1 1"')
