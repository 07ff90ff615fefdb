"""The small texts that an audit tries."""

import unicodedata

PLAIN = "the cat sat"
PUNCTUATED = "well-known , isn't it?"
# Each differs from plain text in one way, which is what decoding loses if it is not given back.
WHITESPACE = {
    "indentation and line breaks": "if ready:\n    go",
    "runs of spaces and tabs": "one  two\tthree",
}
REWRITTEN = {
    "capital letters": "The Cat",
    "accents": "café olé",
    "the spacing of punctuation": PUNCTUATED,
    "a space at the start or end": " the cat ",
    "decomposed accents (NFD)": "cafe\u0301",
    "ligatures and wide letters": "ﬁne ｗｉｄｅ",
    "invisible characters": "soft\u00adware zero\u200bwidth",
    "text in other scripts": "мир 日本",
}
NUMBERS = ("7", "42", "365", "2024", "86400", "1000000", "31415926")
COMPOSED = ("café", "Ångström", "Việt", "й", "が", "한국")


def _letters(first: str, last: str) -> str:
    """Return the letters in a range, less those that are another letter with a mark."""
    chars = map(chr, range(ord(first), ord(last) + 1))
    return "".join(char for char in chars if char.isalpha() and not unicodedata.decomposition(char))


# The basic letters of widely used scripts. Where there are thousands, some common ones.
ALPHABETS = {
    "Latin": _letters("a", "z"),
    "Cyrillic": _letters("а", "я"),
    "Greek": _letters("α", "ω"),
    "Armenian": _letters("ա", "ֆ"),
    "Georgian": _letters("ა", "ჰ"),
    "Hebrew": _letters("א", "ת"),
    "Arabic": _letters("ا", "غ") + _letters("ف", "ي"),
    "Devanagari": _letters("क", "ह"),
    "Bengali": _letters("ক", "হ"),
    "Gurmukhi": _letters("ਕ", "ਹ"),
    "Gujarati": _letters("ક", "હ"),
    "Oriya": _letters("କ", "ହ"),
    "Tamil": _letters("க", "ஹ"),
    "Telugu": _letters("క", "హ"),
    "Kannada": _letters("ಕ", "ಹ"),
    "Malayalam": _letters("ക", "ഹ"),
    "Sinhala": _letters("ක", "ෆ"),
    "Thai": _letters("ก", "ฮ"),
    "Lao": "ກຂຄງຈສຊຍດຕຖທນບປຜຝພຟມຢລວຫອຮ",
    "Khmer": _letters("ក", "អ"),
    "Myanmar": _letters("က", "အ"),
    "Tibetan": _letters("ཀ", "ཨ"),
    "Ethiopic": "ሀለመረሰሸቀበተቸነአከወዘየደጀገጠጸፈ",
    "Han": "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年",
    "Hiragana": "あいうえおかきくけこさしすせそたちつてとなにのはまもやらるれわをん",
    "Katakana": "アイウエオカキクケコサシスセソタチツテトナニノハマモヤラルレワン",
    "Hangul": "이다는에의을하가고지한로기서은사리도자대를인어시수나",
    "emoji": "😀😂😊😍😭🙏👍🔥🎉🚀💡🌍",
}
