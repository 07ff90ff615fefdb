"""Texts made of what tokenizers and browsers get wrong."""

from hypothesis import strategies as st

PARTS = [
    *"abcAZ19 .,#▁Ġ",
    *("  ", " the", "tion", "\n", "\r\n", "\r", "\t", "\xa0", "\u3000", "\u2028", "\x85"),
    *"\0\x01\x04\x10\x1b\x7f\u200b\u200c\u200d\ufeff\ufffd\u202e\xad",
    *"é\u0301\u0323\u0338½ﷺﬃİ´Ａｶﾞ한\u1112\u1161\u11ab日本",
    *("שלום", "שָׁ", "لا", "سل", "किता", "क्ष", "น้ำ", "💩", "👩🏽‍🚀", "🇯🇵", "\U00040000"),
    *("<s>", "</s>", "<mask>", "<unk>", "[MASK]", "[UNK]", "<|endoftext|>", "<b>", "&amp;", '"'),
]

texts = st.lists(
    st.sampled_from(PARTS) | st.characters(exclude_categories=["Cs"]), max_size=14
).map("".join)
