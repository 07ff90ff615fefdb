"""Tell which writing systems texts are in, by Unicode's Script property."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import regex

from tokenseam._base.arrays import Ints, distinct, lengths_of
from tokenseam._base.characters import code_points

# What Unicode calls digits, punctuation, spaces and emoji, which all scripts share.
COMMON = "Common"
# The scripts of Unicode 17. The regex package knows them, but has no public list.
_NAMES = (
    "Adlam Ahom Anatolian_Hieroglyphs Arabic Armenian Avestan Balinese Bamum Bassa_Vah Batak "
    "Bengali Beria_Erfe Bhaiksuki Bopomofo Brahmi Braille Buginese Buhid Canadian_Aboriginal "
    "Carian Caucasian_Albanian Chakma Cham Cherokee Chorasmian Coptic Cuneiform Cypriot "
    "Cypro_Minoan Cyrillic Deseret Devanagari Dives_Akuru Dogra Duployan Egyptian_Hieroglyphs "
    "Elbasan Elymaic Ethiopic Garay Georgian Glagolitic Gothic Grantha Greek Gujarati "
    "Gunjala_Gondi Gurmukhi Gurung_Khema Han Hangul Hanifi_Rohingya Hanunoo Hatran Hebrew "
    "Hiragana Imperial_Aramaic Inscriptional_Pahlavi Inscriptional_Parthian Javanese Kaithi "
    "Kannada Katakana Kawi Kayah_Li Kharoshthi Khitan_Small_Script Khmer Khojki Khudawadi "
    "Kirat_Rai Lao Latin Lepcha Limbu Linear_A Linear_B Lisu Lycian Lydian Mahajani Makasar "
    "Malayalam Mandaic Manichaean Marchen Masaram_Gondi Medefaidrin Meetei_Mayek Mende_Kikakui "
    "Meroitic_Cursive Meroitic_Hieroglyphs Miao Modi Mongolian Mro Multani Myanmar Nabataean "
    "Nag_Mundari Nandinagari New_Tai_Lue Newa Nko Nushu Nyiakeng_Puachue_Hmong Ogham Ol_Chiki "
    "Ol_Onal Old_Hungarian Old_Italic Old_North_Arabian Old_Permic Old_Persian Old_Sogdian "
    "Old_South_Arabian Old_Turkic Old_Uyghur Oriya Osage Osmanya Pahawh_Hmong Palmyrene "
    "Pau_Cin_Hau Phags_Pa Phoenician Psalter_Pahlavi Rejang Runic Samaritan Saurashtra Sharada "
    "Shavian Siddham Sidetic SignWriting Sinhala Sogdian Sora_Sompeng Soyombo Sundanese Sunuwar "
    "Syloti_Nagri Syriac Tagalog Tagbanwa Tai_Le Tai_Tham Tai_Viet Tai_Yo Takri Tamil Tangsa "
    "Tangut Telugu Thaana Thai Tibetan Tifinagh Tirhuta Todhri Tolong_Siki Toto Tulu_Tigalari "
    "Ugaritic Vai Vithkuqi Wancho Warang_Citi Yezidi Yi Zanabazar_Square "
)
SCRIPTS = (COMMON, *_NAMES.split())
# A stray byte is decoded to a surrogate. It is in no script, and it is not common to all either.
_STRAY = len(SCRIPTS)


def script_named(name: object) -> str:
    """Return Unicode's spelling of a script's name, which may be given in any case."""
    if not isinstance(name, str):
        raise TypeError(f'script is {name!r}. Give the name of a script, such as "Hebrew".')
    known = {script.lower(): script for script in SCRIPTS}
    key = name.strip().lower().replace(" ", "_")
    if key in known:
        return known[key]
    raise ValueError(
        f"Unicode has no script {name!r}. Give a script and not a language: Latin, Cyrillic, "
        "Arabic, Hebrew, Devanagari, Han, Hiragana, Hangul..."
    )


def group_by_script(texts: Sequence[str]) -> dict[str, Ints]:
    """Return the indices of the texts that have a character of each script, largest group first.

    A text that mixes scripts is in each of their groups. It is `COMMON` only if it is in no other.
    """
    lengths = lengths_of(texts)
    owners = np.repeat(np.arange(len(texts)), lengths)
    codes, places = distinct(code_points("".join(texts)))
    scripts = np.array(list(map(_script_number, codes)), np.int16)[places]
    owners, scripts = owners[scripts > 0], scripts[scripts > 0]

    is_common = lengths > 0
    is_common[owners] = False
    groups = {COMMON: np.flatnonzero(is_common)} if is_common.any() else {}
    for number in np.flatnonzero(np.bincount(scripts)[:_STRAY]).tolist():
        members = owners[scripts == number]
        groups[SCRIPTS[number]] = members[np.diff(members, prepend=-1) > 0]
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


@cache
def _script_number(code: int) -> int:
    found = _any_script().match(chr(code))
    return (found.lastindex or 0) if found else 0


@cache
def _any_script() -> regex.Pattern[str]:
    """Return a pattern in which each script's group has its number in `SCRIPTS`."""
    groups = [rf"(\p{{Script={name}}})" for name in SCRIPTS[1:]]
    return regex.compile("|".join([*groups, r"(\p{Cs})"]))
