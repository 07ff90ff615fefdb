import csv
import json
import math
import re
import tarfile
import unicodedata
from collections import Counter
from itertools import accumulate, pairwise

import awkward
import pytest
import zoo
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tokenseam import EncodingVisualizer, Report, measure
from tokenseam.report import measuring
from tokenseam.report.grid import Grid


@pytest.fixture(scope="module", params=zoo.FAMILIES)
def backend(request):
    return zoo.backend(request.param)


@pytest.fixture(scope="module")
def gpt2():
    return zoo.backend("gpt2")


def split_in_header(visualizer, text):
    view = visualizer.render(text, add_special_tokens=False)
    found = re.search(r"([\d,]+) split character", str(view).splitlines()[0])
    return int(found[1].replace(",", "")) if found else 0


def counted_one_by_one(tokenizer, documents):
    """The figures, from the public alignment and view of each document."""
    counts, visualizer = Counter(), EncodingVisualizer(tokenizer)
    for text in documents:
        alignment = visualizer.align(text, add_special_tokens=False)
        tokens = list(alignment.tokens)
        counts.update(token.kind for token in tokens)
        counts["tokens"] += len(tokens)
        counts["split"] += split_in_header(visualizer, text)
        lost = {
            token.index
            for token in tokens
            if token.kind == "unknown" and text[token.start : token.end].strip() != token.piece
        }
        counts["lost"] += sum(not lost.isdisjoint(alignment.tokens_at(i)) for i in range(len(text)))
    return [counts[key] for key in ("tokens", "byte", "unknown", "split", "lost")]


def figures(row):
    kinds = [row.tokens, row.byte_tokens, row.unknown_tokens]
    return [*kinds, row.split_characters, row.unknown_characters]


@settings(max_examples=25)
@given(documents=st.lists(awkward.texts, max_size=8))
@example(documents=["a", "´b", "\n´", "", "\u0301e", "\u1112", "\u1161"])
def test_counts_agree_with_align(backend, documents):
    [row] = measure(backend, {"c": documents}).rows
    assert figures(row) == counted_one_by_one(backend, documents)
    assert row.documents == len(documents)
    assert row.characters == sum(map(len, documents))
    assert row.bytes == sum(len(text.encode()) for text in documents)
    assert row.words == sum(len(text.split()) for text in documents)


@pytest.mark.parametrize("family", ["gpt2", "mbert", "xlmr", "sp-mistral"])
def test_counts_agree_with_align_in_32_languages(data_dir, family):
    files = sorted((data_dir / "udhr" / "aligned").iterdir())
    documents = [line for file in files for line in file.read_text("utf-8").splitlines()[:4]]
    [row] = measure(zoo.backend(family), {"udhr": documents}).rows
    assert figures(row) == counted_one_by_one(zoo.backend(family), documents)


@given(documents=st.lists(awkward.texts, max_size=8))
@settings(max_examples=15)
def test_split_characters_follow_from_the_bytes_of_the_librarys_ids(gpt2, documents):
    """This uses nothing of the aligner: a character is split if a token ends inside its bytes."""
    split = 0
    for text in documents:
        cuts = set(accumulate(len(zoo.gpt2_bytes()[i]) for i in zoo.library_ids("gpt2", text)))
        edges = accumulate((len(char.encode()) for char in text), initial=0)
        split += sum(not cuts.isdisjoint(range(a + 1, b)) for a, b in pairwise(edges))
    assert measure(gpt2, {"c": documents}).rows[0].split_characters == split


def test_a_document_that_cannot_be_aligned_does_not_disturb_its_neighbours():
    vocabulary = {"?": 0, "a": 1, "b": 2, "<0xC3>": 3, "<0xA9>": 4}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], unk_token="?", byte_fallback=True))
    documents = ["éa", "aXéb", "Xé", "bé", "X"]
    assert "could not be aligned" in EncodingVisualizer(tokenizer).align(documents[1]).notes[0]
    report = measure(tokenizer, {"c": documents})
    [row] = report.rows
    assert figures(row) == counted_one_by_one(tokenizer, documents)
    assert row.unaligned_characters > 0
    assert row.split_characters == 2  # Each é that is not beside an X.
    assert "unaligned" in row.flags
    assert f"{row.split_characters}≈" in str(report)


@pytest.mark.parametrize(
    "model",
    [
        models.BPE({"?": 0, "!": 1, "a": 2}, [], unk_token="?"),
        models.WordPiece({"?": 0, "!": 1, "a": 2}, unk_token="?"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_unknown_tokens_under_a_template_that_repeats_its_text(model):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing("$A ! $A", special_tokens=[("!", 1)])
    documents = ["a zz", "é", "a"]
    [row] = measure(tokenizer, documents).rows
    assert figures(row) == counted_one_by_one(tokenizer, documents)
    assert row.unknown_characters == 3


def test_the_57_counts_of_petrov_et_al(data_dir):
    with (data_dir / "flores" / "reproduction.csv").open(encoding="utf-8") as stream:
        paper = {
            (r["tokenizer"], r["code"]): int(r["paper_tokens"]) for r in csv.DictReader(stream)
        }
    with tarfile.open(data_dir / "flores" / "flores200-subset.tar.xz") as archive:
        texts = {one.name: archive.extractfile(one).read().decode() for one in archive if one.size}
    corpora = {
        code: [f"{texts[f'dev/{code}.dev']} {texts[f'devtest/{code}.devtest']}".replace("\n", " ")]
        for _, code in paper
    }
    assert len(paper) == 57
    # Encoding takes nearly all the time, so GPT-2's merges are run by the fastest library.
    tokenizers = {"GPT-2": zoo.backend("tiktoken"), "XLM-RoBERTa": zoo.backend("xlmr")}
    rows = measure(tokenizers, corpora, reference="eng_Latn").rows
    counts = {(row.tokenizer, row.corpus): row.tokens for row in rows}
    for row in rows:
        assert row.premium == row.tokens / paper[row.tokenizer, "eng_Latn"]

    # RoBERTa only numbers GPT-2's tokens differently, so two languages stand for the rest.
    roberta, gpt2 = (json.loads(zoo.load(name).to_str()) for name in ("roberta", "gpt2"))
    assert roberta["model"]["merges"] == gpt2["model"]["merges"]
    assert all(roberta[stage] == gpt2[stage] for stage in ("normalizer", "pre_tokenizer"))
    counts |= {("RoBERTa", code): counts["GPT-2", code] for code in corpora}
    some = {code: corpora[code] for code in ("eng_Latn", "heb_Hebr")}
    rows = measure(zoo.backend("roberta"), some).rows
    counts |= {("RoBERTa", row.corpus): row.tokens for row in rows}
    assert counts == paper


def test_ratios_and_renyi_efficiency():
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "a": 1, "é": 2, "unused": 3}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    [row] = measure(tokenizer, {"c": ["a a", "a é"]}).rows
    assert (row.vocabulary_used, row.vocabulary_size) == (2, 4)
    assert (row.characters_per_token, row.bytes_per_token, row.tokens_per_word) == (1.5, 1.75, 1)
    entropy = math.log2(0.75**2.5 + 0.25**2.5) / -1.5
    assert row.renyi_efficiency == pytest.approx(entropy / 2)


def test_totals_are_weighted_by_counts():
    report = measure("gpt2", {"small": ["💩"], "large": ["a cat"] * 50})
    assert [row.byte_share for row in report.rows] == [1, 0]
    [total] = report.totals
    assert (total.byte_share, total.non_byte_share) == (3 / 103, 100 / 103)


def test_an_empty_corpus_has_no_ratios():
    report = measure("gpt2", {"empty": [], "full": ["a"]}, reference="empty")
    assert (report.rows[0].byte_share, report.rows[0].renyi_efficiency) == (None, None)
    assert [row.premium for row in report.rows] == [None, None]
    assert "empty" in str(report)
    report = measure("gpt2", {"empty": [], "full": ["a"]}, reference="full")
    assert [row.premium for row in report.rows] == [None, 1]


def test_saved_truncation_and_padding_are_ignored():
    [row] = measure(zoo.load("minilm"), {"c": ["hi", "hi " * 500]}).rows
    assert row.tokens == 501


def test_tokenizers_share_one_pass_and_get_distinct_names():
    tokenizers = [zoo.load("gpt2"), zoo.load("roberta"), "gpt2"]
    rows = measure(tokenizers, {"c": iter(["a cat", "a dog"])}).rows
    assert [(row.tokenizer, row.tokens) for row in rows] == [
        ("BPE", 4),
        ("BPE (2)", 4),
        ("gpt2", 4),
    ]


def test_flags():
    corpora = {
        "en": ["Good morning to you"],
        "shan": ["မႂ်ႇသုင်ၶႃႈ ယူႇလီယူႇႁႃႉ"],
        "more": ["Good morning", "to you"],
        "ja": ["今日は 晴れ"],
        "typed": ["[UNK] [UNK] a"],
    }
    report = measure(zoo.load("mbert"), corpora, reference="en")
    assert {row.corpus: row.flags for row in report.rows} == {
        "en": (),
        "shan": ("lost_text", "few_spaces"),
        "more": ("unequal_documents",),
        "ja": ("few_spaces",),
        "typed": (),
    }
    assert report.rows[1].premium < 1
    assert report.totals[0].flags == ("lost_text", "few_spaces")
    for shown in (str(report), report._repr_html_()):
        assert all(f"{mark} " in shown for mark in "†‡*")
    english = measure(zoo.load("mbert"), corpora, reference="shan").rows[0]
    assert english.flags == ("lost_reference",)


@pytest.mark.parametrize(("known", "flags"), [(8, ()), (7, ("lost_text",))])
def test_text_counts_as_lost_over_ten_percent(known, flags):
    [row] = measure(zoo.load("bert"), {"c": ["a" * known + " 💩"]}).rows
    assert (row.unknown_characters, row.flags) == (1, flags)


def test_text_that_the_vocabulary_skips_is_lost():
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    report = measure(tokenizer, {"en": ["ab ab", "b"], "he": ["שלום a", "לך"]}, reference="en")
    assert [(row.dropped_characters, row.unknown_characters, row.flags) for row in report.rows] == [
        (0, 0, ()),
        (6, 0, ("lost_text",)),
    ]
    assert "0.20×†" in str(report)
    assert "dropped" in str(report).split("Lost and split text\n")[1].splitlines()[0]


def test_a_character_that_loses_some_bytes_is_lost():
    tokenizer = Tokenizer(models.BPE({"a": 0, "×": 1}, []))  # The first byte of a Hebrew letter.
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    [row] = measure(tokenizer, {"c": ["aשלום a"]}).rows
    assert (row.tokens, row.dropped_characters) == (6, 4)


@pytest.mark.parametrize(
    ("family", "line_breaks", "indentation"),
    [("t5", 2, 3), ("sp-t5", 2, 3), ("bert", 2, 4), ("gpt2", 0, 0), ("sp-mistral", 0, 0)],
)
def test_dropped_line_breaks_and_indentation_are_flagged(family, line_breaks, indentation):
    corpora = {"code": ["if a:\n    b\nc", "d"], "prose": ["a b", " c", "d"]}
    report = measure(zoo.load(family), corpora)
    code, prose = report.rows
    assert code.dropped_line_breaks == line_breaks
    # Of the line break and four spaces, T5 keeps one character as its one space.
    assert indentation <= code.dropped_indentation <= (4 if indentation else 0)
    assert code.flags == (("lost_layout",) if line_breaks else ())
    assert (prose.flags, prose.lost_share, prose.keeps_layout) == ((), 0, not line_breaks)
    assert ("¶ Line breaks" in str(report)) == bool(line_breaks)
    assert ("would be dropped by" in str(Report([prose]))) == bool(line_breaks)


def causes(row):
    return [(one.text, one.cause, one.occurrences, one.context) for one in row.lost_examples]


def test_a_row_that_loses_text_has_examples_of_it_however_rare(lines):
    english = [line for line in lines if line.isascii()] + [f"filler {i}" for i in range(9000)]
    corpora = {"am": ["ሰላም ለዓለም", "ሰላም"], "rare": [*english, "a cat💩 sat"]}
    amharic, rare = measure(zoo.load("mbert"), corpora).rows
    assert amharic.lost_share == 10 / 11
    assert causes(amharic)[0] == ("ም", "makes its word unknown", 3, "ሰላም")
    assert [token.kind for token in amharic.lost_examples[0].tokens] == ["unknown"]
    assert causes(rare) == [("💩", "makes its word unknown", 1, "💩")]


def test_letters_are_not_blamed_for_the_loss_of_their_word():
    report = measure(zoo.load("mbert"), {"th": ["ภาษาไทย" * 15, "ภาษาไทย" * 14, "ภาษาไทย" * 20]})
    reason = "a run of over 100 characters with no space is lost whole"
    assert causes(report.rows[0]) == [("", reason, 2, "")]
    assert f"{reason}, 2 times" in report._repr_html_()

    pieces = Tokenizer(models.WordPiece({"?": 0, "a": 1, "b": 2, "##a": 3}, unk_token="?"))
    assert causes(measure(pieces, ["ba", "bab"]).rows[0]) == [
        ("b", "makes its word unknown", 1, "bab")
    ]
    words = Tokenizer(models.WordLevel({"?": 0, "ab": 1}, "?"))
    assert causes(measure(words, ["ab", "ba"]).rows[0]) == [
        ("", "a word is not in the vocabulary", 1, "")
    ]


@pytest.mark.parametrize(("form", "marks"), [("NFC", 5), ("NFD", 8)])
def test_a_tokenizer_that_strips_marks_is_not_best(form, marks):
    text = unicodedata.normalize(form, "Tôi học tiếng Việt ở")
    report = measure({"uncased": zoo.load("bert"), "gpt2": "gpt2"}, {"vi": [text]})
    uncased, gpt2 = report.rows
    assert uncased.tokens < gpt2.tokens
    assert (uncased.dropped_marks, uncased.flags, gpt2.lost_share) == (marks, ("lost_text",), 0)
    assert uncased.lost_share == marks / len(text)
    assert "dropped" not in str(report).partition("Lost and split text")[2].splitlines()[1]
    assert [cell.standing for cell in Grid(report.rows).lines[0].cells] == [None, "best"]


def test_what_a_normalizer_removes_is_lost_unless_it_is_invisible():
    assert measure(zoo.load("bert"), ["a\u200bb\x00 A ﬁ"]).rows[0].lost_share == 0
    tokenizer = Tokenizer(models.BPE({"a": 0}, []))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.StripAccents(), normalizers.Replace("7", "")]
    )
    [row] = measure(tokenizer, {"c": ["a\u0301b\u0301a7"]}).rows
    assert (row.dropped_characters, row.dropped_marks) == (2, 2)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["html", "json", "yaml", "csv"])
def test_a_saved_report_holds_no_secret_and_no_absolute_path(tmp_path, suffix):
    secrets = ["sk-live-ZqXwVuTs", "jane.doe@example.com", "4111111111111111", "pw=ሰZqXwVuTs9"]
    corpus, saved = tmp_path / "home" / "a.txt", tmp_path / f"r.{suffix}"
    corpus.parent.mkdir()
    corpus.write_text("".join(f"{one}\n  {one} unbelievably\n" for one in secrets), "utf-8")
    zoo.load("mbert").save(model := str(tmp_path / "home" / "model.json"))
    tokenizers = {"gpt2": "gpt2", model: model}
    report = measure(tokenizers, {corpus: corpus}, reference=str(corpus), whole_files=True)
    assert [one.text for one in report.rows[1].costly_words] == ["unbelievably"]
    assert (report.rows[1].tokenizer, report.rows[1].reference) == ("model.json", "a.txt")
    report.save(saved)
    shown = saved.read_text("utf-8") + re.sub("<.*?>", "", saved.read_text("utf-8"))
    assert not re.search(f"ZqX|jane|41111111|{tmp_path.name}", shown)


def test_examples_are_ranked_by_extra_tokens():
    [row] = measure("gpt2", {"c": ["a 💩 tokenizer", "cat", "dog", *["a naïveté é"] * 3]}).rows
    words = [(one.text, one.occurrences, one.context) for one in row.costly_words]
    assert words == [("naïveté", 3, " naïveté"), ("tokenizer", 1, " tokenizer")]
    extra = len(zoo.library_ids("gpt2", " naïveté")) - 1
    assert row.costly_words[0].extra_tokens == 3 * extra
    assert [(one.text, one.extra_tokens) for one in row.costly_characters] == [("💩", 2)]


def test_an_example_is_drawn_as_it_was_cut_in_the_corpus():
    [row] = measure(zoo.load("sp-mistral"), {"c": ["a tokenizer"]}).rows
    assert row.costly_words[0].context == "tokenizer"


def test_the_sample_is_bounded_and_ignores_order_and_grouping(lines):
    whole, parts = measuring.take_sample(Counter(lines)), Counter()
    for start in range(7):
        parts = measuring.take_sample(parts + measuring.take_sample(Counter(lines[::-1][start::7])))
    assert list(parts.items()) == list(whole.items())
    assert 50_000 <= sum(map(len, whole)) < 51_000 < sum(map(len, set(lines)))


def test_mistakes_are_refused_before_anything_is_read():
    def unread():
        yield "a"
        pytest.fail("The corpus was read")

    with pytest.raises(ValueError, match=r"reference “english” .* one of “en”"):
        measure("gpt2", {"en": unread()}, reference="english")
    with pytest.raises(ValueError, match="the same name"):
        measure("gpt2", {1: unread(), "1": unread()})
    with pytest.raises(FileNotFoundError):
        measure("gpt2", {"en": unread(), "he": "missing.txt"})
    with pytest.raises(ValueError, match="at least one"):
        measure([], {"en": unread()})
    with pytest.raises(TypeError, match="get_executor"):
        measure("gpt2", {"en": unread()}, executor=4)
    with pytest.raises(ValueError, match="dropout"):
        measure(Tokenizer(models.BPE({"a": 0}, [], dropout=0.1)), {"en": unread()})


def test_several_fields_of_a_file_in_a_named_format_are_one_document(tmp_path):
    records = [{"q": "Do otters nap?", "a": " Yes.", "id": "x"}, {"q": "Where", "a": "ver."}]
    path = tmp_path / "export.dat"
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    read = measure("gpt2", {"pets": path}, format="jsonl", field=["q", "a"])
    assert read == measure("gpt2", {"pets": ["Do otters nap? Yes.", "Wherever."]})
    assert read.rows[0].longest_documents[0].place == "export.dat, line 1"
