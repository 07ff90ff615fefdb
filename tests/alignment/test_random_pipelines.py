"""Hold the aligner against an oracle on random small pipelines that have an unknown token.

The oracle uses nothing of the package, and no offsets into the original text. A text is made of
units that never merge with each other. Each is normalized alone, with Python's own tables, so the
unit behind every normalized character is known. The model is then asked about each word.

`python tests/alignment/test_random_pipelines.py 400` runs 400 pipelines.
"""

import random
import sys
import unicodedata
from collections import Counter
from functools import partial
from typing import NamedTuple

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tokenseam import EncodingVisualizer, measure

UNKNOWN, ADDED = "[UNK]", "<t>"
UNITS = [
    *"aaeezZ#1   \t\n\xa0äéệİﬁ½한日💩",
    *("a\u0308", "e\u0301", "e\u0308", "z\u0301", "e\u0323\u0302", "e\u0302\u0323", "ê\u0323"),
    *("\u1112\u1161\u11ab", ADDED),
]
LETTERS = [*"aezfi#12 ▁\näé\u0301\u0308\u0323한\u1112", "ae", "za"]
TEXTS_PER_PIPELINE = 12


def strip_accents(text):
    return "".join(char for char in text if unicodedata.category(char) != "Mn")


# Each step that works on one unit at a time: the library's, and its equal in Python.
STEPS = {
    **{
        form: (getattr(normalizers, form), partial(unicodedata.normalize, form))
        for form in ("NFC", "NFD", "NFKC", "NFKD")
    },
    "Lowercase": (normalizers.Lowercase, str.lower),
    "StripAccents": (normalizers.StripAccents, strip_accents),
    "Replace": (partial(normalizers.Replace, "#", "1z"), lambda text: text.replace("#", "1z")),
}
PRE_TOKENIZERS = {
    "none": lambda: None,
    "Whitespace": pre_tokenizers.Whitespace,
    "WhitespaceSplit": pre_tokenizers.WhitespaceSplit,
    "Bert": pre_tokenizers.BertPreTokenizer,
    "Digits": pre_tokenizers.Digits,
    "Metaspace": pre_tokenizers.Metaspace,
    "Metaspace, no prefix": partial(pre_tokenizers.Metaspace, prepend_scheme="never"),
}


class Case(NamedTuple):
    tokenizer: Tokenizer
    steps: list[str]
    strips: bool
    texts: list[list[str]]


def random_model(chance):
    pieces = [UNKNOWN, *chance.sample(LETTERS, chance.randint(2, 14))]
    kind = chance.choice(["BPE", "BPE", "BPE with ##", "WordPiece", "WordLevel", "Unigram"])
    if kind in ("BPE with ##", "WordPiece"):
        pieces += [f"##{letter}" for letter in chance.sample(LETTERS, 10)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    if kind == "Unigram":
        return models.Unigram([(piece, -1.0) for piece in pieces], 0)
    if not kind.startswith("BPE"):
        return getattr(models, kind)(vocabulary, unk_token=UNKNOWN)
    options = {"unk_token": UNKNOWN, "fuse_unk": chance.random() < 0.5}
    if kind == "BPE with ##":
        return models.BPE(vocabulary, [], continuing_subword_prefix="##", **options)
    merges = [(a, b) for a, b in ("ae", "za") if {a, b, a + b} <= set(pieces)]
    return models.BPE(vocabulary, merges, **options)


def random_case(seed):
    chance = random.Random(seed)
    tokenizer = Tokenizer(random_model(chance))
    steps, strips = chance.sample(list(STEPS), chance.randint(0, 3)), chance.random() < 0.3
    tokenizer.normalizer = normalizers.Sequence(
        [STEPS[step][0]() for step in steps] + ([normalizers.Strip()] if strips else [])
    )
    tokenizer.pre_tokenizer = chance.choice(list(PRE_TOKENIZERS.values()))()
    tokenizer.add_special_tokens([ADDED])
    texts = [chance.choices(UNITS, k=chance.randint(1, 9)) for _ in range(TEXTS_PER_PIPELINE)]
    return Case(tokenizer, steps, strips, texts)


def normalized_characters(case, units, numbers):
    """Return each normalized character of a stretch between added tokens, with its unit."""
    characters = []
    for number in numbers:
        image = units[number]
        for step in case.steps:
            image = STEPS[step][1](image)
        characters += [(char, number) for char in image]
    while case.strips and characters and characters[0][0].isspace():
        characters.pop(0)
    while case.strips and characters and characters[-1][0].isspace():
        characters.pop()
    return characters


def model_tokens(tokenizer, characters):
    """Yield the id of each token, and the units that it holds some of."""
    text = "".join(char for char, _ in characters)
    words = [(text, (0, len(text)))] if text else []
    if tokenizer.pre_tokenizer is not None:
        words = tokenizer.pre_tokenizer.pre_tokenize_str(text)
    for word, (start, end) in words:
        # A word is longer than its text when a marker was put before it.
        owners = [None] * (len(word) - (end - start)) + [unit for _, unit in characters[start:end]]
        of_byte = [owner for char, owner in zip(word, owners, strict=True) for _ in char.encode()]
        for token in tokenizer.model.tokenize(word):
            yield token.id, set(of_byte[slice(*token.offsets)]) - {None}


def oracle(case, units):
    """Return the ids, and the set of tokens of each unit."""
    tokens, stretch = [], []
    for number, unit in enumerate([*units, ADDED]):
        if unit != ADDED:
            stretch.append(number)
            continue
        tokens += model_tokens(case.tokenizer, normalized_characters(case, units, stretch))
        tokens.append((case.tokenizer.token_to_id(ADDED), {number}))
        stretch = []
    tokens.pop()
    return [token_id for token_id, _ in tokens], [
        {index for index, (_, held) in enumerate(tokens) if number in held}
        for number in range(len(units))
    ]


def judge(case, visualizer, units):
    text = "".join(units)
    ids, expected = oracle(case, units)
    alignment = visualizer.align(text)
    assert list(alignment.ids) == ids == case.tokenizer.encode(text).ids
    if "unaligned" in [finding.code for finding in alignment.findings]:
        return "unaligned"
    coverage = map(alignment.tokens_at, range(len(text)))
    for unit, tokens in zip(units, expected, strict=True):
        found = [set(next(coverage)) for _ in unit]
        # Only an accent that is stripped may be in no token when its letter is in one.
        is_whole = "StripAccents" in case.steps or all(found) == any(found)
        if set().union(*found) != tokens or not is_whole:
            return "wrong"
    return "right"


def verdicts(seeds):
    for seed in seeds:
        case = random_case(seed)
        visualizer = EncodingVisualizer(case.tokenizer)
        for units in case.texts:
            yield judge(case, visualizer, units), seed, "".join(units)


@pytest.mark.slow
def test_none_is_wrong_and_few_are_unaligned():
    judged = list(verdicts(range(100)))
    assert [one for one in judged if one[0] == "wrong"] == []
    assert sum(one[0] == "unaligned" for one in judged) < len(judged) / 100


@pytest.mark.parametrize("seed", range(30))
def test_measure_counts_what_align_shows(seed):
    case = random_case(seed)
    texts = [text for text in map("".join, case.texts) if text.strip()]
    unknown = split = 0
    for alignment in map(EncodingVisualizer(case.tokenizer).align, texts):
        for position, is_unaligned in enumerate(alignment._placement.is_unaligned):
            tokens = alignment.tokens_at(position)
            unknown += any(alignment.tokens[index].kind == "unknown" for index in tokens)
            split += len(tokens) > 1 and not is_unaligned
    [row] = measure(case.tokenizer, {"texts": texts}, keep_whitespace=True).rows
    assert (row.unknown_characters, row.split_characters, row.dropped_characters) == (
        unknown,
        split,
        0,
    )


if __name__ == "__main__":
    print(Counter(verdict for verdict, _, _ in verdicts(range(int(sys.argv[1])))))
