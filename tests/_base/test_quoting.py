from pathlib import Path

import pytest

from tokenseam._base.quoting import may_quote, short_paths, word_at, word_spans


def words(text):
    return [text[start:end] for start, end in word_spans(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('He said: "naïve" (twice).\nYes', ["He", "said", "naïve", "twice", "Yes"]),
        ("¿Qué? हिंदी में। 你好，世界。great😀", ["Qué", "हिंदी", "में", "你好", "世界", "great"]),
        ("key sk-live-AbCdEf ghp_AbCdEf AKIA7ABCDEF a/bCd+Ef==", ["key"]),
        ("to jane.doe@example.com or https://example.com/jane", ["to", "or"]),
        ("4111 1111 1111 1111 ٤١١١ password=hunter", []),
        ("北京 我住在朝阳区建国路八号", ["北京"]),
        ("a" * 32 + " " + "b" * 33, ["a" * 32]),
    ],
)
def test_only_words_that_stand_alone_are_found(text, expected):
    assert words(text) == expected
    assert all(map(may_quote, expected))


def test_a_character_is_shown_in_its_word_or_alone():
    text = "x " * 100 + "Việt, josé@example.com"
    assert [word_at(text, text.index(char)) for char in "ệé"] == ["Việt", "é"]


def test_what_may_be_quoted():
    assert all(map(may_quote, ["7", " 💩", "\n", " Việt\n", "e\u0301"]))
    assert not any(map(may_quote, ["77", "a b", "a_b", "cat💩", "a" * 33]))


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/home/jane/a.txt"], ["a.txt"]),
        (["/home/jane/en/a.txt", "/home/jane/he/b.txt"], ["en/a.txt", "he/b.txt"]),
        (["/home/jane/a.txt", "data/b.txt"], ["a.txt", "data/b.txt"]),
        (["/home/jane/en/a.txt", "/data/he/a.txt"], ["en/a.txt", "he/a.txt"]),
        (["/home/jane/en", "/home/jane/en/more"], ["en", "en/more"]),
        ([], []),
    ],
)
def test_absolute_paths_are_shortened(paths, expected):
    root = Path.cwd().anchor
    given = [root + path[1:] if path.startswith("/") else path for path in paths]
    assert list(map(Path, short_paths(given).values())) == list(map(Path, expected))
