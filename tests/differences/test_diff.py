"""What `diff` finds, held against the libraries themselves."""

import json
import multiprocessing
import pickle
import shutil
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import pdf
import pytest
import zoo
from click.testing import CliRunner
from dom import parse
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tokenseam import SequenceBPE, diff
from tokenseam.backends.load import load_backend
from tokenseam.cli import main
from tokenseam.differences import counting
from tokenseam.differences.diffing import as_data
from tokenseam.differences.probes import token_probes

PIECES = ["[UNK]", *"abct12", "ab", "cat", "##a", "##b", "##c", "##t", "##1", "##2", "s", "##s"]
HEBREW = ["שלום עולם", "hello world", "אמר שלום שלום"]


def wordpiece(pieces=PIECES, **options):
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]", **options))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


def without(*removed):
    return wordpiece([piece for piece in PIECES if piece not in removed])


def codes(result):
    return {finding.code for finding in result.findings}


def pieces(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False).tokens


@cache
def extended():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.add_tokens(["שלום"])
    return diff(zoo.load("gpt2"), tokenizer, HEBREW)


def test_a_tokenizer_is_the_same_as_its_copy_and_the_view_says_what_was_tried():
    result = diff(wordpiece(), wordpiece(), ["a cat"])
    assert result.same
    assert (result.added, result.removed, result.renumbered, result.id_offset) == ([], [], (), 0)
    assert (result.examples, result.findings) == ((), ())
    assert (result.documents, result.documents_changed) == (1, 0)
    for shown in (repr(result), parse(result).text):
        assert "No difference found" in shown
        assert "contractions" in shown
        assert "and 1 document." in shown


@pytest.mark.slow
def test_one_merge_deleted_from_gpt2_is_found():
    definition = json.loads(zoo.load("gpt2").to_str())
    left, right = definition["model"]["merges"].pop(20_000)
    result = diff(zoo.load("gpt2"), Tokenizer.from_str(json.dumps(definition)))
    assert not result.same
    assert codes(result) == {"cut-differently", "unreachable"}
    assert result.examples == ((left + right).replace("Ġ", " "),)


def test_the_probes_reach_every_merge_of_gpt2_so_that_none_can_go_unnoticed():
    backend = load_backend(zoo.load("gpt2"))
    reached = backend.encode_ids(list(token_probes(backend))).ids
    assert set(range(256, 50_257)) <= set(reached.tolist())


@pytest.mark.slow
def test_gpt2_extended_for_hebrew():
    result = extended()
    assert [(entry.id, entry.bytes) for entry in result.added] == [(50_257, "שלום".encode())]
    assert (result.removed, result.renumbered, result.id_offset) == ([], (), 0)
    assert result.examples == ("שלום",)
    assert (result.documents, result.documents_changed) == (3, 2)
    assert result.old_tokens == sum(len(zoo.library_ids("gpt2", text)) for text in HEBREW)
    [(word, occurrences, old_tokens, new_tokens)] = result.lost
    assert (word, occurrences, result.gained) == ("שלום", 3, ())
    assert old_tokens - new_tokens == result.old_tokens - result.new_tokens


@pytest.mark.slow
def test_gpt2_retrained_for_hebrew_has_a_few_examples_and_not_hundreds():
    result = diff("gpt2", "hebrew-bpe", HEBREW)
    old, new = zoo.load("gpt2"), load_backend("hebrew-bpe").engine.tokenizer
    assert {entry.piece for entry in result.added} == new.get_vocab().keys() - old.get_vocab()
    assert {entry.piece for entry in result.removed} == old.get_vocab().keys() - new.get_vocab()
    assert all(old.id_to_token(a) == new.id_to_token(b) for a, b in result.renumbered)
    assert result.id_offset is None
    assert 3 < len(result.examples) < 12
    for text in result.examples:
        assert pieces(old, text) != pieces(new, text)
        shorter = [text[:i] + text[i + 1 :] for i in range(len(text))]
        assert all(pieces(old, s) == pieces(new, s) for s in shorter)
    assert (result.lost[0].word, result.gained[0].word) in {("שלום", "hello"), ("שלום", "world")}


@pytest.mark.slow
def test_xlmr_has_its_ids_one_higher_than_its_sentencepiece_model():
    model = hf_hub_download("xlm-roberta-base", "sentencepiece.bpe.model")
    result = diff(model, zoo.load("xlmr"), ["A plain sentence."])
    assert (result.id_offset, result.documents_changed, result.same) == (1, 0, False)
    assert ([entry.piece for entry in result.added], result.removed) == (["<pad>", "<mask>"], [])
    assert {(0, 3), (9, 10)} <= set(result.renumbered)
    assert result.settings == {"tokens around a text": ("…", "<s> … </s>")}


@pytest.mark.slow
def test_mistral_and_its_conversion_differ_on_spaces_and_typed_special_tokens():
    result = diff(zoo.load("sp-mistral"), zoo.load("auto-mistral"))
    assert (result.added, result.removed, result.renumbered) == ([], [], ())
    assert set(result.examples) == {" ", "<s>", "a  b"}


def test_gpt2_from_gguf_equals_the_hubs(data_dir):
    assert diff("gpt2", data_dir / "gguf" / "ggml-vocab-gpt-2.gguf").same


def test_a_model_equals_its_tokenizer_json_alone(tmp_path):
    for name, config in (("model", {"model_max_length": 8, "eos_token": "[UNK]"}), ("bare", None)):
        (tmp_path / name).mkdir()
        tokenizer = wordpiece()
        tokenizer.add_special_tokens(["[UNK]"])
        tokenizer.save(str(tmp_path / name / "tokenizer.json"))
        if config:
            (tmp_path / name / "tokenizer_config.json").write_text(json.dumps(config))
    result = diff(tmp_path / "model", tmp_path / "bare")
    assert (result.same, codes(result)) == (True, {"setting-not-stated"})
    assert "Not compared: the end token, length limit." in repr(result)


@pytest.mark.slow
def test_tokens_are_matched_across_libraries_by_what_they_spell():
    from tiktoken import Encoding

    ranks = {bytes([byte]): byte for byte in range(256)} | {b" a": 256}
    encoding = Encoding("t", pat_str=r"[\s\S]+", mergeable_ranks=ranks, special_tokens={})
    names = [f"<0x{byte:02X}>" for byte in range(256)] + ["▁a"]
    fallback = Tokenizer(
        models.BPE({name: i + 3 for i, name in enumerate(names)}, [], byte_fallback=True)
    )
    fallback.normalizer = normalizers.Replace(" ", "▁")
    result = diff(encoding, fallback)
    assert (result.added, result.removed, result.id_offset) == ([], [], 3)


def test_a_piece_inside_a_word_is_not_the_piece_that_starts_one():
    result = diff(without("s"), without("##s"))
    assert [entry.piece for entry in (*result.removed, *result.added)] == ["##s", "s"]


def test_other_ids_alone_are_a_difference_but_change_no_document():
    swapped = [PIECES[0], PIECES[2], PIECES[1], *PIECES[3:]]
    result = diff(wordpiece(), wordpiece(swapped), ["a b cat"])
    assert (result.same, result.renumbered, result.id_offset) == (False, ((1, 2), (2, 1)), None)
    assert (result.examples, result.documents_changed) == ((), 0)


@pytest.mark.parametrize(
    ("normalizer", "example"),
    [
        (normalizers.Lowercase(), "A"),
        (normalizers.NFKC(), "²"),
        (normalizers.Replace("\u200b", ""), "\u200b"),
    ],
)
def test_a_normalizer_is_found_with_no_corpus(normalizer, example):
    changed = wordpiece()
    changed.normalizer = normalizer
    assert example in diff(wordpiece(), changed).examples


def test_a_difference_that_takes_a_long_text_is_shrunk_to_its_limit():
    assert "a" * 101 in diff(wordpiece(), wordpiece(max_input_chars_per_word=200)).examples


def test_a_difference_that_only_the_corpus_shows_is_placed_and_not_quoted():
    changed = wordpiece()
    changed.normalizer = normalizers.Replace("tab 21 bat", "")
    assert codes(diff(wordpiece(), changed)) == {"rules-changed"}
    result = diff(wordpiece(), changed, ["a", "cat tab 21 bat ab"])
    assert result.examples == ()
    assert "1 of 2 documents is cut differently, the first at index 1" in repr(result)


def test_a_word_that_only_the_corpus_has_is_shrunk():
    changed = wordpiece()
    changed.normalizer = normalizers.Replace("tabbaat", "")
    assert diff(wordpiece(), changed, ["a", "cat ctabbaatc ab"]).examples == ("tabbaat",)


@pytest.mark.parametrize("secret", ["sk-Zq7cabXw", "zed.cab@qux.org", "4111-2222-3333"])
def test_no_key_address_or_number_of_the_corpus_is_quoted(secret, tmp_path):
    changed = wordpiece()
    changed.normalizer = normalizers.Replace(secret, "a b")
    corpus = tmp_path / "deep" / "mail.jsonl"
    corpus.parent.mkdir()
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in (None, secret)))
    with pytest.warns(UserWarning, match="null"):
        result = diff(wordpiece(), changed, corpus)
    assert (result.documents_changed, result.examples, result.gained) == (1, (), ())
    assert "the first at mail.jsonl, line 2" in repr(result)
    for shown in (repr(result), result.to_html(), json.dumps(as_data(result))):
        assert secret not in shown
        assert tmp_path.name not in shown


def test_a_format_and_several_fields_are_passed_on(tmp_path):
    corpus = tmp_path / "export"
    corpus.write_text("prompt,completion\na,b cat\n")
    result = diff(wordpiece(), without("cat"), corpus, format="csv", field=["prompt", "completion"])
    assert (result.documents, result.old_tokens, result.new_tokens) == (1, 2, 4)


def test_chats_need_a_template_and_the_remedy_is_one_for_a_corpus():
    with pytest.raises(ValueError, match=r"holds chats, .* no chat template.* a field that holds"):
        diff(wordpiece(), wordpiece(), [[{"role": "user", "content": "a"}]])


def test_a_word_is_counted_without_its_punctuation():
    result = diff(wordpiece(), without("cat"), ["cat, (cat) cat cat1"])
    assert result.gained == (("cat", 3, 3, 9),)


def test_settings_are_compared():
    old, new = wordpiece(), wordpiece()
    old.enable_truncation(128)
    new.enable_truncation(512, direction="left")
    new.enable_padding(pad_id=1)
    new.post_processor = processors.TemplateProcessing("$A b", special_tokens=[("b", 2)])
    result = diff(old, new)
    assert result.settings == {
        "tokens around a text": ("…", "… b"),
        "padding token": (None, "a"),
        "length limit": (128, 512),
        "truncation side": ("right", "left"),
    }
    assert "The length limit changed from 128 to 512." in repr(result)
    assert "1 token became special: “b”." in repr(result)


def test_a_changed_chat_template_is_found_and_changes_chats(tmp_path):
    for name, ending in (("old", "a"), ("new", "b")):
        (tmp_path / name).mkdir()
        wordpiece().save(str(tmp_path / name / "tokenizer.json"))
        template = "{% for m in messages %}{{ m.content }} " + ending + "{% endfor %}"
        config = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": template}
        (tmp_path / name / "tokenizer_config.json").write_text(json.dumps(config))
    result = diff(tmp_path / "old", tmp_path / "new", [[{"role": "user", "content": "cat"}]])
    assert (list(result.settings), result.documents_changed) == (["chat template"], 1)
    assert "{%" not in repr(result)
    assert [one.text for one in parse(result).runs if "ts-differs" in one.classes] == ["a", "b"]

    bare = diff(tmp_path / "old", wordpiece())
    assert (bare.same, codes(bare)) == (True, {"setting-not-stated"})


@pytest.mark.slow
def test_a_tokenizer_that_fails_on_some_text_is_a_difference():
    result = diff(wordpiece(), without("[UNK]"))
    [finding] = [one for one in result.findings if one.code == "cannot-encode"]
    assert finding.message.startswith("The new tokenizer fails on")
    assert "that both encode" in repr(result)
    assert "pieces: [UNK]" in repr(result).partition("fails on")[2]


def test_workers_count_what_one_process_does(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("a b\n" * 3 + "cats ab\nab ab cat\n" * 2000)
    old, new = without("ab"), without("cat")
    here = diff(old, new, corpus)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert repr(diff(old, new, corpus, executor=pool)) == repr(here)
    assert (here.documents, here.documents_changed) == (4003, 4000)
    assert here.lost == (("ab", 6000, 12_000, 6000),)
    assert here.gained == (("cat", 2000, 2000, 6000), ("cats", 2000, 4000, 8000))
    assert "corpus.txt, line 4" in repr(here)


def test_words_are_forgotten_past_a_limit_and_the_view_says_so(monkeypatch):
    monkeypatch.setattr(counting, "MOST_WORDS", 50)
    tally = counting.CorpusCount()
    for start in range(0, 1000, 10):
        tally.add(counting.CorpusCount(words=Counter(["cat", *map(str, range(start, start + 10))])))
        assert len(tally.words) <= 100
    assert tally.words["cat"] == 100
    result = diff(wordpiece(), without("cat"), (f"cat {number}" for number in range(500)))
    assert result.gained == (("cat", 500, 500, 1500),)
    assert "Rare words were forgotten" in repr(result)


def test_an_empty_corpus_is_not_passed_off_as_evidence():
    assert codes(diff(wordpiece(), wordpiece(), [])) == {"corpus-empty"}


def test_what_cannot_be_compared_is_refused():
    random = Tokenizer(models.BPE({"a": 0}, [], dropout=0.5))
    with pytest.raises(ValueError, match="dropout"):
        diff(wordpiece(), random)
    with pytest.raises(TypeError, match="tokenizer of text"):
        diff(SequenceBPE.train([[1, 2, 1, 2]], vocab_size=3), wordpiece())
    with pytest.raises(FileNotFoundError):
        diff(wordpiece(), wordpiece(), "missing.txt")


def test_each_example_is_drawn_as_a_comparison_and_the_view_is_saved(tmp_path):
    result = extended()
    example = parse(result).find("ts-card")[0]
    assert "Hebrew: a token was added" in example.text
    assert "".join(run.text for run in example.runs) == "שלום" * 2
    assert "new  שלום" in repr(result)
    result.save(tmp_path / "diff.html")
    assert "50257" in (tmp_path / "diff.html").read_text(encoding="utf-8")
    result.save(tmp_path / "diff.pdf")
    for shown in (pdf.text_of(tmp_path / "diff.pdf"), repr(result), parse(result).text):
        assert "The smallest texts that are cut differently" in shown
        assert "50257" in shown
    assert pickle.loads(pickle.dumps(result)).lost == result.lost


def test_tokens_and_words_stay_text():
    markup = "<img/src=x>\x1b[31m"
    changed = wordpiece()
    changed.add_tokens([markup])
    result = diff(wordpiece(), changed, [f"a{markup}"])
    assert "img" not in {element.tag for element in parse(result).walk()}
    assert "\x1b" not in repr(result)
    assert markup in result.examples


def test_a_narrow_page_cuts_nothing_off(browser):
    page = browser.new_page(viewport={"width": 320, "height": 600})
    page.set_content(extended().to_html(page=True))
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.close()


def test_the_command_exits_0_1_or_2(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wordpiece().save("old.json")
    shutil.copy("old.json", "copy.json")
    without("##s").save("new.json")
    (tmp_path / "corpus.txt").write_text("a\ncats\n")

    def run(*arguments):
        return CliRunner().invoke(main, ["diff", "old.json", *arguments])

    same = run("copy.json")
    assert (same.exit_code, same.stdout.partition(" · ")[0]) == (0, "No difference found")
    changed = run("new.json", "corpus.txt", "--json", "-o", "diff.html")
    data = json.loads(changed.stdout)
    assert (changed.exit_code, data["same"], data["documents_changed"]) == (1, False, 1)
    assert data["removed"] == [
        {"id": 16, "piece": "##s", "bytes": "73", "kind": "text", "text": "s"}
    ]
    assert (tmp_path / "diff.html").exists()
    for arguments in (
        ["missing.json"],
        ["new.json", "missing.txt"],
        ["new.json", "-o", "new.json"],
        ["new.json", "-o", "diff.docx"],
        [],
    ):
        failed = run(*arguments)
        assert (failed.exit_code, failed.stderr.count("Error:")) == (2, 1)
