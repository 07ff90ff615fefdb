"""Describe a GGUF vocabulary as a `tokenizer.json` that gives llama.cpp's ids.

The result is JSON rather than objects, because every version of `tokenizers` reads that.
"""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from tokenseam.backends.files.gguf.pre_tokenizers import PRE_TOKENIZERS, PreTokenizer
from tokenseam.backends.files.gguf.vocabulary import GGUFVocabulary, TokenType
from tokenseam.backends.files.model_settings.pipeline import template_processor
from tokenseam.backends.tokens import bytes_of, piece_of

Component = dict[str, Any]

_SPACE = "▁"
_ADDED_TYPES = (TokenType.CONTROL, TokenType.USER_DEFINED, TokenType.UNKNOWN)
_USE_ORIGINAL = "Pass the Hub name or tokenizer.json of the model that it was converted from."
_BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": False,
    "use_regex": False,
}


class _Parts(NamedTuple):
    """What one kind of vocabulary is made of."""

    model: Component
    normalizers: list[Component]
    pre_tokenizers: list[Component]
    decoders: list[Component]
    template: Component | None


def convert(vocabulary: GGUFVocabulary) -> str:
    if vocabulary.model not in _MODELS:
        raise ValueError(
            f"{vocabulary.path} has a tokenizer of the kind {vocabulary.model!r}, and only "
            f"{', '.join(_MODELS)} can be read. {_USE_ORIGINAL}"
        )
    parts = _MODELS[vocabulary.model](vocabulary)
    description = {
        "version": "1.0",
        "added_tokens": list(_added_tokens(vocabulary)),
        "normalizer": _sequence("normalizers", parts.normalizers),
        "pre_tokenizer": _sequence("pretokenizers", parts.pre_tokenizers),
        "post_processor": parts.template,
        "decoder": _sequence("decoders", parts.decoders),
        "model": parts.model,
    }
    return json.dumps(description, ensure_ascii=False)


def _listed_bpe(vocabulary: GGUFVocabulary) -> _Parts:
    """Convert a BPE that lists its merges: GPT-2, Llama 3, Qwen, Gemma 4 and most others."""
    pre = _pre_tokenizer(vocabulary)
    ids = vocabulary.ids
    merges = []
    # llama.cpp keeps a merge's first rank, where `tokenizers` would keep its last.
    for merge in dict.fromkeys(vocabulary.items("merges", str)):
        cut = merge.find(" ", 1)
        left, right = merge[:cut], merge[cut + 1 :]
        if left in ids and right in ids and left + right in ids:
            merges.append((left, right))
    if not merges:
        raise vocabulary.invalid("merges", "is missing, or has no merge of the file's tokens")
    model = {"type": "BPE", "vocab": ids, "merges": merges, "ignore_merges": pre.ignore_merges}
    normalizers = [_replace(old, new, is_pattern=True) for old, new in pre.replacements]
    splits = list(map(_isolate, pre.patterns))
    # Gemma 4 gets its start token even where the file says not to.
    is_gemma4 = pre is PRE_TOKENIZERS["gemma4"]
    template = _template(vocabulary, pre.adds_start, must_start=is_gemma4)
    lowercases = pre.lowercases
    if vocabulary.model == "whitespace":
        splits.insert(0, {"type": "WhitespaceSplit"})
        lowercases = vocabulary.setting("normalizer.lowercase", False)
    if lowercases:
        normalizers.append({"type": "Lowercase"})
    decoders = _text_decoders(False)
    # What has no token is dropped. In llama.cpp it still keeps its neighbours from merging.
    if pre.alphabet == "bytes":
        if missing := [chr(byte) for byte in range(0x80) if piece_of(bytes([byte])) not in ids]:
            splits.append(_isolate(f"[{_escaped(missing)}]"))
        splits.append(_BYTE_LEVEL)
        decoders = [*_keep_added_text(vocabulary), _BYTE_LEVEL]
    elif pre.alphabet == "known characters":
        model["unk_token"] = vocabulary.piece_for("unk")
    elif "<0x80>" in ids:
        model["byte_fallback"] = True
    else:
        splits.append(_isolate(f"[^{_escaped(piece for piece in ids if len(piece) == 1)}]"))
    return _Parts(model, normalizers, splits, decoders, template)


def _keep_added_text(vocabulary: GGUFVocabulary) -> Iterator[Component]:
    """Decode an added token such as `ü` to itself, as llama.cpp does, and not to the byte FC."""
    for piece, token_type in zip(vocabulary.pieces, vocabulary.types, strict=True):
        is_added = token_type in _ADDED_TYPES
        if is_added and not piece.isascii() and piece_of(bytes_of(piece)) == piece:
            yield _replace(rf"\A{_escaped(piece)}\z", piece_of(piece.encode()), is_pattern=True)


def _pre_tokenizer(vocabulary: GGUFVocabulary) -> PreTokenizer:
    name = "gemma4" if vocabulary.model == "gemma4" else vocabulary.setting("pre", "") or "default"
    if name not in PRE_TOKENIZERS:
        raise ValueError(
            f"{vocabulary.path} names the pre-tokenizer {name!r}. Its patterns are not in the "
            f"file, and tokenseam does not have them. {_USE_ORIGINAL}"
        )
    if (scheme := vocabulary.setting("metaspace.prepend_scheme", "never")) != "never":
        raise ValueError(
            f"{vocabulary.path} sets metaspace.prepend_scheme to {scheme!r}, which tokenseam does "
            f"not apply. {_USE_ORIGINAL}"
        )
    return PRE_TOKENIZERS[name]


def _scored_bpe(vocabulary: GGUFVocabulary) -> _Parts:
    """Convert a sentencepiece BPE, where any two neighbours merge if they spell a piece."""
    ids, scores = vocabulary.ids, vocabulary.scores()
    merges = [
        (piece[:cut], piece[cut:])
        for piece in ids
        for cut in range(1, len(piece))
        if piece[:cut] in ids and piece[cut:] in ids
    ]
    # Of merges with one score, such as those of runs of spaces, llama.cpp takes the leftmost in the
    # text. That one has grown the longest left half.
    merges.sort(key=lambda merge: (-scores[ids["".join(merge)]], -len(merge[0])))
    model = {"type": "BPE", "vocab": ids, "merges": merges, "byte_fallback": True}
    if "unk" in vocabulary.special_ids:
        model["unk_token"] = vocabulary.piece_for("unk")
    adds_space = vocabulary.setting("add_space_prefix", True)
    template = _template(vocabulary, adds_start=True)
    return _Parts(model, _space_normalizers(adds_space), [], _text_decoders(adds_space), template)


def _wordpiece(vocabulary: GGUFVocabulary) -> _Parts:
    """Convert a WordPiece. The file marks the pieces that start a word, and BERT marks the rest."""

    def as_in_bert(piece: str, token_type: int) -> str:
        if token_type in _ADDED_TYPES or (piece.startswith("[") and piece.endswith("]")):
            return piece
        return piece[1:] if piece.startswith(_SPACE) else f"##{piece}"

    pieces = list(map(as_in_bert, vocabulary.pieces, vocabulary.types))
    model = {
        "type": "WordPiece",
        "vocab": {piece: token_id for token_id, piece in enumerate(pieces)},
        "unk_token": pieces[vocabulary.ids[vocabulary.piece_for("unk")]],
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 2**31 - 1,  # llama.cpp has no limit.
    }
    lowercase = vocabulary.setting("normalizer.lowercase", True)
    # BERT removes these as control characters; for llama.cpp they are spaces.
    normalizers = [_replace("[\v\f\x85]", " ", is_pattern=True)]
    if vocabulary.setting("normalizer.strip_accents", lowercase):
        normalizers += [*_hangul_initials(), {"type": "NFD"}]
        normalizers.append(_replace(r"\p{M}", "", is_pattern=True))
    bert = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": False}
    normalizers.append({"type": "BertNormalizer", **bert, "lowercase": lowercase})
    decoder = {"type": "WordPiece", "prefix": "##", "cleanup": True}
    template = _between(vocabulary, ["bos"], ["sep"])
    return _Parts(model, normalizers, [{"type": "BertPreTokenizer"}], [decoder], template)


def _hangul_initials() -> Iterator[Component]:
    """Keep only the first letter of each Hangul syllable, as llama.cpp does to strip accents."""
    first_syllable, first_initial, initials, syllables_each = 0xAC00, 0x1100, 19, 588
    for initial in range(initials):
        first = first_syllable + initial * syllables_each
        syllables = f"[{chr(first)}-{chr(first + syllables_each - 1)}]"
        yield _replace(syllables, chr(first_initial + initial), is_pattern=True)


def _unigram(vocabulary: GGUFVocabulary) -> _Parts:
    """Convert a sentencepiece Unigram: T5, and encoders that derive from XLM-R."""
    scores = vocabulary.scores()
    # llama.cpp leaves these out of the lattice. Here every piece is in it, so they must lose.
    left_out = (TokenType.CONTROL, TokenType.UNKNOWN, TokenType.BYTE)
    losing_score = 100 * min(*scores, -1.0)
    model = {
        "type": "Unigram",
        "unk_id": vocabulary.ids[vocabulary.piece_for("unk")],
        "vocab": [
            (piece, losing_score if token_type in left_out else score)
            for piece, score, token_type in zip(
                vocabulary.pieces, scores, vocabulary.types, strict=True
            )
        ],
    }
    normalizers: list[Component] = []
    if vocabulary.setting("normalizer.nfc", False):
        normalizers.append({"type": "NFC"})
    if charsmap := vocabulary.items("precompiled_charsmap", int):
        encoded = base64.b64encode(bytes(value & 0xFF for value in charsmap)).decode()
        normalizers.append({"type": "Precompiled", "precompiled_charsmap": encoded})
    merges_spaces = vocabulary.setting("remove_extra_whitespaces", False)
    if merges_spaces:
        normalizers.append(_replace(r"\A +| +\z", "", is_pattern=True))
        normalizers.append(_replace(" {2,}", " ", is_pattern=True))
    adds_space = merges_spaces or vocabulary.setting("add_space_prefix", False)
    normalizers += _space_normalizers(adds_space)
    # Cutting at spaces changes no id unless a piece spans one, and it gives `explain` words.
    splits = []
    if not any(_SPACE in piece[1:] for piece in vocabulary.pieces):
        splits.append(_isolate(f"{_SPACE}[^{_SPACE}]*"))
    template = _template(vocabulary, adds_start=False, adds_end=True)
    return _Parts(model, normalizers, splits, _text_decoders(adds_space), template)


_MODELS: dict[str, Callable[[GGUFVocabulary], _Parts]] = {
    "gpt2": _listed_bpe,
    "gemma4": _listed_bpe,
    "whitespace": _listed_bpe,
    "llama": _scored_bpe,
    "bert": _wordpiece,
    "t5": _unigram,
}


def _added_tokens(vocabulary: GGUFVocabulary) -> Iterator[Component]:
    # No key says which tokens swallow the spaces beside them; llama.cpp goes by these names.
    name = str(vocabulary.metadata.get("general.name", "")).lower()
    architecture = vocabulary.metadata.get("general.architecture")
    is_phi3 = "phi-3" in name or "phi3" in name
    mask = "[MASK]" if "modern-bert" in name else None
    pre = vocabulary.setting("pre", "")
    if architecture in ("nomic-bert-moe", "jina-bert-v3") or pre.startswith(("jina-v2", "mmbert")):
        mask = "<mask>"
    for piece, token_id in vocabulary.ids.items():
        if (token_type := vocabulary.types[token_id]) in _ADDED_TYPES:
            yield {
                "id": token_id,
                "content": piece,
                "special": token_type != TokenType.USER_DEFINED,
                "lstrip": piece == mask,
                "rstrip": is_phi3 and piece not in ("<unk>", "<s>", "<|endoftext|>"),
                "single_word": False,
                "normalized": False,
            }


def _template(
    vocabulary: GGUFVocabulary, adds_start: bool, adds_end: bool = False, must_start: bool = False
) -> Component | None:
    """Add the start and end tokens that the file asks for, or else those of these defaults."""
    before = ["bos"] if vocabulary.setting("add_bos_token", adds_start) or must_start else []
    after = ["eos"] if vocabulary.setting("add_eos_token", adds_end) else []
    return _between(vocabulary, before, after) if before or after else None


def _between(vocabulary: GGUFVocabulary, before: list[str], after: list[str]) -> Component:
    """Put a text between the tokens of these roles."""
    start, end = (list(map(vocabulary.piece_for, roles)) for roles in (before, after))
    single = [*start, "$A", *end]
    # An end token parts the texts of a pair; where there is none, a second start token does.
    pair = [*single, "$B", *end] if end else [*single, *start, "$B"]
    return template_processor(single, pair, {one: vocabulary.ids[one] for one in start + end})


def _space_normalizers(adds_space: bool) -> list[Component]:
    prepend = [{"type": "Prepend", "prepend": _SPACE}] if adds_space else []
    return [*prepend, _replace(" ", _SPACE)]


def _text_decoders(adds_space: bool) -> list[Component]:
    decoders = [_replace(_SPACE, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    if adds_space:
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return decoders


def _replace(old: str, new: str, *, is_pattern: bool = False) -> Component:
    pattern = {"Regex" if is_pattern else "String": old}
    return {"type": "Replace", "pattern": pattern, "content": new}


def _escaped(characters: Iterable[str]) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in characters)


def _isolate(pattern: str) -> Component:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def _sequence(key: str, components: list[Component]) -> Component | None:
    if len(components) > 1:
        return {"type": "Sequence", key: components}
    return components[0] if components else None
