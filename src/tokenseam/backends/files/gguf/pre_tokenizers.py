"""The pre-tokenizers that a GGUF file can name in `tokenizer.ggml.pre`.

The patterns are not in the file. Each row gives the cuts that llama.cpp makes for its names, which
for a few models are not quite those of the model's own `tokenizer.json`. To add a name, add it to a
row, run `scripts/check_gguf.py`, and give the test the fingerprint that it prints.
"""

from typing import Literal, NamedTuple


class PreTokenizer(NamedTuple):
    """How a BPE vocabulary cuts text into words.

    Attributes:
        patterns: Applied one after another; each match, and each gap between two, is a word.
        ignore_merges: Whether a word that is in the vocabulary is one token without merging.
        adds_start: Whether there is a start token when the file does not say.
        alphabet: What pieces are made of. A character with no token becomes `<0xNN>` tokens, or
            among `known characters` the unknown token.
        replacements: Each pattern is replaced by its text before anything is cut.
        lowercases: Whether the text is lowercased first.
    """

    patterns: tuple[str, ...]
    ignore_merges: bool = False
    adds_start: bool = False
    alphabet: Literal["bytes", "characters", "known characters"] = "bytes"
    replacements: tuple[tuple[str, str], ...] = ()
    lowercases: bool = False


def _either(*alternatives: str) -> str:
    return "|".join(alternatives)


def _run_without_spaces(characters: str) -> str:
    """Match a run of these characters. llama.cpp finds no wide space in a range of them."""
    return rf"(?:(?!\s)[{characters}])+"


_DIGIT, _THREE_DIGITS = r"\p{N}", r"\p{N}{1,3}"
_THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"  # Groups of three, counted from the right.
# This cuts after each such group, and not before the first.
_UP_TO_THOUSANDS = _either(r"\P{N}*" + _THOUSANDS, r"\P{N}+")
_CONTRACTION = r"'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])"
_BEFORE_WORD = r"[^\r\n\p{L}\p{N}]?"
_WORD = _BEFORE_WORD + r"\p{L}+"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+[\r\n]*"
_SYMBOLS_AND_SLASH = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_MARKED_WORD = _BEFORE_WORD + r"[\p{L}\p{M}]+"
_CHINESE_AND_KANA = "[\u4e00-\u9fa5\u3040-\u30ff]+"

# llama.cpp knows the case of ASCII letters only; any other letter, and a mark, counts as both.
_UPPER, _LOWER = r"(?:(?![a-z])[\p{L}\p{M}])", r"(?:(?![A-Z])[\p{L}\p{M}])"
_CASED_WORD = f"(?:{_BEFORE_WORD}{_UPPER}*{_LOWER}+|{_BEFORE_WORD}{_UPPER}+{_LOWER}*)"
# Where a model's pattern asks for case by Unicode category, llama.cpp knows none at all.
_CASELESS_WORD = f"{_MARKED_WORD}(?:{_CONTRACTION})?"

_GPT2 = r"'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LLAMA3 = _either(_CONTRACTION, _WORD, _THREE_DIGITS, _SYMBOLS, _SPACES)
_QWEN2 = _either(_CONTRACTION, _WORD, _DIGIT, _SYMBOLS, _SPACES)
_QWEN35 = _either(_CONTRACTION, _MARKED_WORD, _DIGIT, r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", _SPACES)
_TEKKEN = _either(_CASED_WORD, _DIGIT, _SYMBOLS_AND_SLASH, _SPACES)
_TEKKEN_THOUSANDS = _either(_CASED_WORD, _THOUSANDS, _SYMBOLS_AND_SLASH, _SPACES)
_GPT4O = _either(f"{_CASED_WORD}(?:{_CONTRACTION})?", _THREE_DIGITS, _SYMBOLS_AND_SLASH, _SPACES)
_LETTER_NOT_HAN = r"(?:(?!\p{Han})\p{L})"
_KIMI_K2 = _either(
    r"\p{Han}+",
    f"{_BEFORE_WORD}{_LETTER_NOT_HAN}+(?:{_CONTRACTION})?",
    _THREE_DIGITS,
    _SYMBOLS,
    _SPACES,
)
_SEED_CODER = _either(_CONTRACTION, _WORD, _DIGIT, r" ?[^\s\p{L}\p{N}]+", _SPACES)
_JAIS2 = _either(
    _CONTRACTION,
    _WORD,
    _THREE_DIGITS,
    _SYMBOLS,
    r"\s*[\r\n]+",
    *(rf"\s{{{2**power}}}(?!\S)" for power in range(9, 0, -1)),
    r"\s",
)
_EXAONE_MOE = _either(
    _CONTRACTION,
    _BEFORE_WORD + r"\p{L}(?: ?\p{L}|\p{M})*",
    _DIGIT,
    r" ?[^\s\p{L}\p{N}]+[\r\n/]?|\s*[\r\n]|\s+(?!\S)|\s+",
)
_K2_HORIZON = _either(
    _CONTRACTION, _BEFORE_WORD + "[\\p{L}\\p{M}\u200c\u200d]+", _THREE_DIGITS, _SYMBOLS, _SPACES
)
_TINY_AYA = (_UP_TO_THOUSANDS, _either(_CASELESS_WORD, _THREE_DIGITS, _SYMBOLS_AND_SLASH, _SPACES))
_YOUTU = (
    _either(
        "[\uac00-\ud7a3\u3131-\u318e]+",
        "[\uff01\u2026\u201c\u201d\u2018\u2019\u2014\uff1a\uff1b\uff0c\u3001-\u303f\ufe30-\ufe4f]+",
        "[\u3105-\u312f]+",
        _CHINESE_AND_KANA,
    ),
    _either(_CASELESS_WORD, _DIGIT, _SYMBOLS_AND_SLASH, _SPACES),
)
_CHAMELEON = (
    "<sentinel:[0-9]+>",
    "IMGIMG[A-I]{1,4}Z",
    r"[\t\n]| {4}| {2}",
    _DIGIT,
    r"[\p{P}!-/:-@\[-`{-~]",
    _GPT2,
)
_SUPERBPE = (r"\p{N}+", r"\p{N}+?(?=(?:[0-9]{3})+(?![0-9]))")
_ZONOS3 = _either(_THREE_DIGITS, r" ?[^\s\p{L}\p{N}]{2,}[\r\n/]*", r" +(?!\S)")
_BLOOM = " ?[^(\\s|.,!?\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c)]+"
_FALCON = (r"[\p{P}$+<=>^~|`]+", _GPT2, "[0-9]{3}")
_DEFAULT = (r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", "[0-9]{3}")

# Escaped, because an editor that normalizes Unicode would move the ends of some ranges.
_DEEPSEEK_LETTERS = (
    "A-Za-z\xb5\xc0-\xd6\xd8-\xf6\xf8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af\u0370-\u0373"
    "\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1\u03a3-\u03f5"
    "\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd\u1c90-\u1cba"
    "\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d\u1f20-\u1f45"
    "\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe"
    "\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec\u1ff2-\u1ff4\u1ff6-\u1ffc"
    "\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128\u212a-\u212d\u212f-\u2134\u2139"
    "\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3"
    "\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06"
    "\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a\U00010400-\U0001044f\U000104b0-\U000104d3"
    "\U000104d8-\U000104fb\U00010c80-\U00010cb2\U00010cc0-\U00010cf2\U000118a0-\U000118df"
    "\U0001e900-\U0001e943"
)
_DEEPSEEK_ASIAN = _run_without_spaces("\u0800-\u9fa5\uac00-\ud7ff")
_DEEPSEEK_LLM = (
    r"[\r\n]",
    rf"\s?[{_DEEPSEEK_LETTERS}]+",
    "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+",
    r"\s+$",
    _DEEPSEEK_ASIAN,
    r"\p{N}+",
)
_DEEPSEEK_CODER = (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_ASIAN, _DIGIT)
_DEEPSEEK_WORD = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
_DEEPSEEK_SYMBOLS = r" ?[\p{P}\p{S}]+[\r\n]*"
_DEEPSEEK_REST = _either(_DEEPSEEK_WORD, _DEEPSEEK_SYMBOLS, _SPACES)
_DEEPSEEK_V3 = (_THREE_DIGITS, _CHINESE_AND_KANA, _DEEPSEEK_REST)
_FLINT = (_THREE_DIGITS, _CHINESE_AND_KANA, _either(_CASELESS_WORD, _DEEPSEEK_SYMBOLS, _SPACES))
_SPARK_REST = _either(_DEEPSEEK_WORD, r" ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+")
_SPARK = (_THREE_DIGITS, _CHINESE_AND_KANA, _SPARK_REST, _DIGIT)
_AFMOE = (
    _UP_TO_THOUSANDS,
    "[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf"
    "\u4e00-\ufaff\uff65-\uff9f]+",
    _DEEPSEEK_REST,
)

_LINES = PreTokenizer((r"\n+",), alphabet="characters", replacements=((" ", "▁"),))

_NAMES = {
    PreTokenizer((_LLAMA3,), ignore_merges=True, adds_start=True): (
        "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano"
    ),
    PreTokenizer((_LLAMA3,), ignore_merges=True): "glm4 glm5",
    PreTokenizer((_LLAMA3,)): "dbrx smaug-bpe chatglm-bpe",
    PreTokenizer((_THREE_DIGITS, _LLAMA3), ignore_merges=True): "minicpm5",
    PreTokenizer((_GPT4O,)): "gpt-4o llama4 kanana2 minimax-m2 talkie",
    PreTokenizer((_GPT4O,), ignore_merges=True): "inkling2 granite-embed-multi-97m",
    PreTokenizer((_QWEN2,)): (
        "qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez solar-open grok-2 kormo f2llmv2 "
        "domyn-edge bailingmoe bailingmoe2 llada-moe"
    ),
    PreTokenizer((r"\n+", _QWEN2)): "laguna",
    PreTokenizer((_either(_WORD, _DIGIT, _SYMBOLS, _SPACES),)): "ufakzeka",
    PreTokenizer((_QWEN35,)): "qwen35",
    PreTokenizer(_DEEPSEEK_V3): "deepseek-v3 hunyuan-dense joyai-llm hy_v4",
    PreTokenizer(_DEEPSEEK_LLM): "deepseek-llm",
    PreTokenizer(_DEEPSEEK_CODER): "deepseek-coder",
    PreTokenizer((_TEKKEN,), ignore_merges=True, adds_start=True): "tekken pixtral",
    PreTokenizer((_TEKKEN_THOUSANDS,), ignore_merges=True, adds_start=True): "tekken-num3",
    PreTokenizer(
        (_TEKKEN,), ignore_merges=True, adds_start=True, replacements=(("(?<=[\\[<])\u200c", ""),)
    ): "nemotron-3.5-embed",
    _LINES._replace(adds_start=True): "gemma4 granite-embed-multi-311m",
    _LINES: "sarvam-moe domyn-small",
    PreTokenizer(
        (r"\n+|▁[^▁\n]*",),
        alphabet="characters",
        replacements=((" ", "▁"), (r"(?<![^\n])(?=[^\n▁])", "▁")),
    ): "mmbert",
    PreTokenizer(
        (_DIGIT, r"\s+|[\p{L}\p{N}_]+"),
        alphabet="known characters",
        replacements=((r"\s+", " "),),
        lowercases=True,
    ): "soprano",
    PreTokenizer((), alphabet="characters"): "whitespace",
    PreTokenizer((_DIGIT, _GPT2)): (
        "command-r starcoder refact smollm codeshell exaone minerva-7b mellum2"
    ),
    PreTokenizer((_GPT2,)): (
        "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 mellum "
        "modern-bert roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code"
    ),
    PreTokenizer((_KIMI_K2,)): "kimi-k2",
    PreTokenizer((_K2_HORIZON,)): "k2-horizon",
    PreTokenizer(_FALCON): "falcon",
    PreTokenizer((_BLOOM,)): "bloom poro-chat gpt3-finnish",
    PreTokenizer((_BLOOM, _DIGIT)): "viking",
    PreTokenizer((_SEED_CODER,)): "seed-coder",
    PreTokenizer((_JAIS2,)): "jais-2",
    PreTokenizer((_EXAONE_MOE,)): "exaone-moe",
    PreTokenizer(_TINY_AYA): "tiny_aya cohere2moe",
    PreTokenizer(_YOUTU, ignore_merges=True): "youtu",
    PreTokenizer(_CHAMELEON, adds_start=True): "chameleon",
    PreTokenizer(_SUPERBPE): "superbpe",
    PreTokenizer((_ZONOS3,)): "zonos3",
    PreTokenizer(_FLINT): "flint",
    PreTokenizer(_SPARK): "spark2_5",
    PreTokenizer(_AFMOE): "afmoe",
    PreTokenizer(_DEFAULT): "default",
}
PRE_TOKENIZERS = {name: row for row, names in _NAMES.items() for name in names.split()}
