import json
import pickle
import re
from functools import cache
from pathlib import Path

import pdf
import pytest
import tiktoken
import zoo
from gguf_files import CHATML, bpe_metadata, write_gguf
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

import tokenseam
from tokenseam import EncodingVisualizer, SequenceBPE, audit
from tokenseam.auditing.checks import Subject
from tokenseam.auditing.text_checks import check_round_trip
from tokenseam.auditing.token_checks import check_added_in_words
from tokenseam.backends.load import load_backend
from tokenseam.backends.tokens import piece_of

BYTES = list(piece_of(bytes(range(256))))
MERGES = [("c", "a"), ("ca", "t"), ("cat", "s")]


@cache
def audit_of(family):
    return audit(zoo.load(family), name=family)


def small(*further, without=""):
    """A sound byte-level BPE, to which a test does one thing."""
    pieces = [piece for piece in BYTES if piece not in without] + list(map("".join, MERGES))
    ids = {piece: i for i, piece in enumerate([*pieces, *further]) if piece is not None}
    tokenizer = Tokenizer(models.BPE(ids, MERGES))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def problems(result):
    return [(one.code, one.level) for one in result.findings if one.level != "info"]


def message(result, code):
    return " ".join(finding.message for finding in result.findings if finding.code == code)


def figures(result):
    return 256 - len(result.missing_bytes), len(result.partial), len(result.unreachable)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "expected"),
    [("gpt2", (256, 216, 0)), ("tiktoken", (256, 216, 0)), ("smollm2", (235, 200, 0))],
)
def test_the_published_figures(family, expected):
    assert figures(audit_of(family)) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("deepseek-coder", (256, 327, 53)), ("starcoder", (242, 676, 0))]
)
def test_the_published_figures_of_gguf_files(name, expected, data_dir):
    result = audit(data_dir / "gguf" / f"ggml-vocab-{name}.gguf")
    assert figures(result) == expected
    assert "error" not in [finding.level for finding in result.findings]


def test_sound_tokenizers_have_only_notes():
    for result in (audit_of("gpt2"), audit_of("sp-mistral"), audit(small())):
        assert problems(result) == []


def test_a_choice_is_not_an_error():
    result = audit_of("bert")
    [lowercasing] = [finding for finding in result.findings if finding.code == "round-trip"]
    assert lowercasing.level == "info"
    assert "“The Cat” comes back as “the cat”" in lowercasing.message
    assert "error" not in [finding.level for finding in result.findings]


def test_smollm2_drops_a_control_character():
    result = audit_of("smollm2")
    assert (result.findings[0].code, result.findings[0].level) == ("missing-bytes", "error")
    assert "U+0004 is silently dropped" in result.findings[0].message
    assert 4 in result.missing_bytes
    assert "a⌊␄⌋" in repr(result)


def test_t5_loses_indentation_and_most_scripts():
    result = audit_of("t5")
    assert ("round-trip", "warning") in problems(result)
    assert "indentation" in message(result, "round-trip")
    assert "Hebrew" in message(result, "scripts-unknown")
    assert "Latin" not in message(result, "scripts-unknown")
    assert "ids of one space" in message(result, "whitespace")


def test_findings_are_in_order_of_harm_and_each_example_shows_its_fault():
    result = audit_of("t5")
    codes = [code for code, _ in problems(result)]
    assert codes == ["round-trip", "missing-bytes", "scripts-unknown", "unreachable"]
    assert "“{”, “}”" in message(result, "missing-bytes")
    assert "a│⟦{⟧│b" in repr(result)
    assert r"“cafe\u0301” comes back as “café”" in message(result, "round-trip")
    assert re.search(r"becomes a space +3:4 +“\\t”", repr(result))
    assert "becomes its composed form" in repr(result)


def test_a_mark_says_what_its_own_word_becomes():
    marks = re.findall(r"becomes “(.*?)” +\d+:\d+ +“(.*?)”", repr(audit_of("bert")))
    assert {("ready :", "ready:"), ("well - known", "well-known"), ("the", "The")} <= set(marks)


def test_only_the_tokens_that_are_named_are_checked_with_a_real_word():
    tokenizer = Tokenizer.from_file(
        str(next(Path(tokenseam.__file__).parent.rglob("tokenizer.json")))
    )
    size = tokenizer.get_vocab_size()
    tokenizer.add_tokens(["ממש", "<tag>"])
    backend = load_backend(tokenizer)
    new = EncodingVisualizer(tokenizer).vocabulary()[size:]
    [result] = check_added_in_words(Subject(backend, new, ["שלום", "ממש", "הממשלות"]))
    assert (result.finding.code, result.example) == ("added-token-cuts-words", "הממשלות")
    [result] = check_added_in_words(Subject(backend, new))
    assert "ממש" in result.example
    assert len(EncodingVisualizer("hebrew-bpe").align(result.example).ids) == 1
    assert not list(check_added_in_words(Subject(backend, new[1:])))


def test_no_word_is_made_up():
    tokenizer = small()
    tokenizer.add_tokens(["של"])
    assert "inside a longer word" in message(audit(tokenizer), "added-token-cuts-words")


def test_a_round_trip_can_leave_out_what_another_tokenizer_does_too():
    old, new = small(), small()
    old.normalizer = normalizers.NFC()
    new.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    [result] = check_round_trip(Subject(load_backend(new)), Subject(load_backend(old)))
    assert [change.given for change in result.example] == ["The Cat"]


def test_what_a_missing_byte_does():
    assert problems(audit(small(without="À"))) == []  # No UTF-8 has the byte C0.
    assert problems(audit(small(without="{"))) == [("missing-bytes", "error")]
    with_unknown = small("<unk>", without="{")
    with_unknown.model.unk_token = "<unk>"
    assert ("missing-bytes", "warning") in problems(audit(with_unknown))
    ranks = {bytes([byte]): byte for byte in range(255, 0, -1)}
    refusing = tiktoken.Encoding("x", pat_str=".|\n", mergeable_ranks=ranks, special_tokens={})
    assert "raise an error" in message(audit(refusing), "missing-bytes")


def test_a_character_is_not_blamed_for_the_letters_around_it():
    tokenizer = Tokenizer(models.BPE({"?": 0, "A": 1, "C": 2, "!": 3}, [], unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    assert "U+0022 quotation mark becomes the unknown" in message(audit(tokenizer), "missing-bytes")


def test_a_token_with_no_merge_is_unreachable():
    result = audit(small("dog"))
    assert result.unreachable == [(259, "dog", b"dog", "text")]
    assert problems(result) == [("unreachable", "warning")]
    assert "d[100]│o[111]│g[103]" in repr(result)


def test_a_token_that_goes_on_from_another_is_tried_inside_a_word():
    assert audit_of("sp-mistral").unreachable == []
    pieces = {entry.piece for entry in audit_of("bert").unreachable}
    assert {"[unused0]", "##!", "##一"} - pieces == {"##!"}  # It has only one byte.
    assert not {"##ing", "cat", "##ж"} & pieces
    for family in ("t5", "sp-t5"):
        assert [entry.piece for entry in audit_of(family).unreachable] == ["▁Its", "▁mes"]


def test_a_token_that_only_a_longer_text_gives_is_reached():
    tokenizer = Tokenizer(models.BPE({"a": 0, " ": 1, "ʔ": 2, "a ": 3}, [("a", " ")]))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(" +$"), "isolated")
    assert tokenizer.encode("a ").ids == [0, 1]
    assert audit(tokenizer).unreachable == []


def test_one_unknown_letter_is_enough_to_name_its_script():
    letters = [chr(code) for code in range(0x20, 0x500) if chr(code) != "ж"]
    ids = {piece: number for number, piece in enumerate(["<unk>", *letters])}
    result = audit(Tokenizer(models.BPE(ids, [], unk_token="<unk>")))
    assert "Cyrillic (1 of 31)" in message(result, "scripts-unknown")


def test_gaps_duplicates_and_long_tokens():
    result = audit(small(None, None, "x" * 40))
    assert "259 to 260" in message(result, "id-gaps")
    assert "40 in the longest" in message(result, "long-tokens")
    tokenizer = small("Ġcat")
    tokenizer.add_tokens([" cat"])
    assert "“ cat” is both 259 and 260" in message(audit(tokenizer), "duplicates")
    listed_twice = models.Unigram([("<unk>", 0.0), ("ab", -2.0), ("a", -1.0), ("ab", -3.0)], 0)
    assert "“ab” is both 1 and 3" in message(audit(Tokenizer(listed_twice)), "duplicates")


def test_decoders_that_are_missing_or_wrong():
    tokenizer = small()
    tokenizer.decoder = decoders.Fuse()
    assert problems(audit(tokenizer)) == [("round-trip", "error")]
    tokenizer.decoder = None
    assert problems(audit(tokenizer)) == [("no-decoder", "warning")]


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("<tag>", []),
        ("   ", []),
        (AddedToken("at", single_word=True), []),
        ("של", [("added-token-cuts-words", "warning")]),
        (AddedToken("<tag>", lstrip=True), [("added-token-changes-spaces", "warning")]),
        ("é", [("round-trip", "error"), ("added-token-cuts-words", "warning")]),
    ],
)
def test_added_tokens(added, expected):
    tokenizer = small()
    tokenizer.add_tokens([added])
    assert problems(audit(tokenizer)) == expected


def test_an_added_token_that_breaks_a_word_of_the_vocabulary():
    tokenizer = small()
    tokenizer.add_tokens(["at"])
    result = audit(tokenizer)
    assert "“at” is matched even inside “cats”" in message(result, "added-token-cuts-words")
    assert [entry.piece for entry in result.unreachable] == ["cat", "cats"]


def test_digits_whitespace_normal_forms_and_scripts():
    result = audit_of("gpt2")
    assert "no fixed rule" in message(result, "digits")
    assert "token of its own" in message(audit_of("smollm2"), "digits")
    assert "one of sixteen adds 15 tokens" in message(result, "whitespace")
    assert "Thai" in message(result, "scripts-as-bytes")
    assert "“café”" in message(result, "normal-forms-differ")
    tokenizer = small()
    tokenizer.normalizer = normalizers.NFC()
    assert not message(audit(tokenizer), "normal-forms-differ")


@pytest.mark.parametrize(
    ("template", "level"),
    [
        (CHATML, "error"),
        ("{% for m in messages %}{{ '<|' + m.role + '|>' }}{% endfor %}", "error"),
        ("[INST]{{ messages[0].content }}", "warning"),
        ("{{ messages[0].content }}<|endoftext|>", None),
    ],
)
def test_special_tokens_and_the_chat_template(template, level, tmp_path):
    metadata = bpe_metadata() | {
        "tokens": [*BYTES, "ca", "<|endoftext|>"],
        "token_type": None,
        "merges": ["c a"],
        "eos_token_id": 257,
        "padding_token_id": 257,
        "tokenizer.chat_template": template,
    }
    found = dict(problems(audit(write_gguf(tmp_path / "model.gguf", metadata))))
    assert found.pop("template-token-missing", None) == level
    assert found == {"special-token-typed": "warning", "pad-is-end": "warning"}


def test_what_the_vocabulary_is_spent_on():
    result = audit_of("gpt2")
    assert list(result.scripts)[:2] == ["Latin", "Common"]
    for script, tokens in result.scripts.items():
        assert len(zoo.visualizer("gpt2").vocabulary(script=script)) == tokens
    assert sum(result.lengths.values()) == 50_256
    assert audit(small()).lengths == {1: 256, 2: 1, 3: 1, 4: 1}


def test_an_audit_does_not_change_afterwards():
    tokenizer = small("dog")
    result = audit(tokenizer)
    tokenizer.add_tokens(["dog"])
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_html() == result.to_html() == audit(small("dog")).to_html()
    assert EncodingVisualizer(tokenizer).align("dog").ids == (259,)


def test_what_cannot_be_audited():
    with pytest.raises(ValueError, match="has no tokens"):
        audit(Tokenizer(models.BPE()))
    with pytest.raises(TypeError, match="encodes integers"):
        audit(SequenceBPE.train([[1, 2, 1, 2]], 4, progress=False))
    tokenizer = small()
    tokenizer.model.dropout = 0.5
    with pytest.raises(ValueError, match="dropout"):
        audit(tokenizer)


def test_a_vocabulary_of_words_that_refuses_nearly_everything():
    result = audit(Tokenizer(models.WordLevel({"yes": 0, "no": 1}, "[UNK]")))
    assert "raise an error" in message(result, "missing-bytes")
    assert result.unreachable == []


def test_the_page_draws_each_example_and_fits_a_phone(page):
    tokenizer = small("<img/src=x>", "y" * 70, without="{")
    result = audit(tokenizer, name="<script>")
    page.set_viewport_size({"width": 320, "height": 600})
    page.set_content(result.to_html(page=True))
    assert page.locator("img, script").count() == 0
    assert page.locator(".ts-section:has(.tokenized-text)").count() == len(result.findings)
    page.locator("summary").first.press("Enter")
    assert page.locator(".ts-fold table").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert page.locator(".ts-bar").count() == len(result.scripts) + 5 + 1


def test_the_shell(run, tmp_path):
    small().save("sound.json")
    small("dog").save("warning.json")
    small(without="{").save("error.json")
    assert run("audit", "sound.json", "--strict", "-o", "audit.svg").exit_code == 0
    assert "Tokens by script" in (tmp_path / "audit.svg").read_text(encoding="utf-8")
    assert run("audit", "warning.json").exit_code == 0
    assert run("audit", "warning.json", "--strict").exit_code == 1
    assert run("audit", "error.json", "--allow", "missing-bytes").exit_code == 0
    assert run("audit", "absent.json").exit_code == 2
    failed = run("audit", "error.json", "--json")
    assert failed.exit_code == 1
    printed = json.loads(failed.stdout)
    assert printed["missing_bytes"] == [ord("{")]
    assert printed["findings"][0]["example"] == "a{b"


def test_figures(tmp_path):
    def figure_of(view):
        view.save(tmp_path / "figure.pdf")
        return pdf.text_of(tmp_path / "figure.pdf")

    result = audit(small("dog", "x" * 32), name="pets")
    text, row = figure_of(result), "id kind spells piece 259 text “dog” dog"
    assert "261 tokens" in text
    for finding in result.findings:
        assert " ".join(finding.message.split()[:5]) in text
        assert finding.code in text
    assert row in text
    assert text.count("id kind spells piece") == 2  # A note has its table too.
    assert "Tokens by length in characters 1 256 98.1%" in text
    assert row in figure_of(result.unreachable)
    assert "0 tokens with a partial character" in figure_of(result.partial)


@pytest.mark.parametrize(
    ("pattern", "side"), [(r"\d{1,3}", "left"), (r"\d{1,3}(?=(?:\d{3})*(?!\d))", "right")]
)
def test_digits_in_groups_of_three(pattern, side):
    groups = [f"{number:0{size}}" for size in (1, 2, 3) for number in range(10**size)]
    vocabulary = {piece: token_id for token_id, piece in enumerate(["[UNK]", *groups])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(pattern), "isolated")
    assert f"three digits, from the {side}" in message(audit(tokenizer), "digits")
