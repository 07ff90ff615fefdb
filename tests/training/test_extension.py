import json
import random
import tarfile
import tracemalloc
from pathlib import Path

import pytest
import zoo
from tokenizers import Tokenizer, models

from tokenseam import audit, diff, extend_bpe
from tokenseam.training import text_bpe

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::UserWarning")]

chance = random.Random(0)
# Hebrew has some merges in every model here, and Ethiopic has no character in Mistral's.
WORDS = [
    "".join(chance.choices(letters, k=chance.randint(2, 6)))
    for letters in ["אבגדהולמשת", "ሀለሐመሠረ"] * 100
]
CORPUS = [" ".join(chance.choices([*WORDS, "<s>", "12,"], k=9)) + "." for _ in range(400)]
AWKWARD = ["The  quick fox,\n\tof 1999.", "💩 <0x41> <0xab> e\u0301", *CORPUS[:20]]
NEW = 300


def edited(family, added=(), **model):
    definition = json.loads(zoo.load(family).to_str())
    definition["model"] |= model
    tokenizer = Tokenizer.from_str(json.dumps(definition))
    tokenizer.add_special_tokens(list(added))
    return tokenizer


OLD = {
    "gpt2": lambda: zoo.load("gpt2"),
    "roberta": lambda: zoo.load("roberta"),
    "like Llama 3": lambda: edited("smollm2", ["<|late|>", "<|later|>"], ignore_merges=True),
    "mistral": lambda: zoo.load("auto-mistral").backend_tokenizer,
}


def toy(pieces, merges=(), **settings):
    ids = {piece: number for number, piece in enumerate(pieces)}
    return Tokenizer(models.BPE(ids, list(merges), **settings))


def length(tokenizer, texts):
    return sum(len(one.ids) for one in tokenizer.encode_batch(texts, add_special_tokens=False))


@pytest.mark.parametrize("family", OLD)
def test_the_promises(family):
    before = (old := OLD[family]()).to_str()
    saved = extend_bpe(old, CORPUS, NEW).to_str()
    new = Tokenizer.from_str(saved)
    assert old.to_str() == before
    assert extend_bpe(old, CORPUS[::-1], NEW).to_str() == saved

    old_ids, ids = old.get_vocab(), new.get_vocab()
    assert old_ids.items() <= ids.items()
    added = {piece: ids[piece] for piece in ids.keys() - old_ids.keys()}
    assert sorted(added.values()) == list(range(len(old_ids), len(old_ids) + NEW))
    new.model.ignore_merges = False
    assert all([one.value for one in new.model.tokenize(piece)] == [piece] for piece in added)

    assert length(new, CORPUS) < length(old, CORPUS) / 2
    assert new.encode(AWKWARD[0]).ids == old.encode(AWKWARD[0]).ids
    for text in AWKWARD:
        assert new.decode(new.encode(text).ids, False) == old.decode(old.encode(text).ids, False)
    assert not any("s>" in piece or "▁" in piece[1:] for piece in added)


def test_the_audit_finds_nothing_new():
    def found(tokenizer):
        return {one.message for one in audit(tokenizer).findings if one.code == "unreachable"}

    assert found(extend_bpe("gpt2", CORPUS, NEW)) == found("gpt2")


def test_a_missing_character_competes_with_the_merges():
    old = toy("ab", byte_fallback=True)
    corpus = ["ab"] * 5 + ["éa"] * 3 + ["ü"] * 2 + ["ß"]
    with pytest.warns(UserWarning, match="Added 4 tokens. .* fewer than 9: .* 2 times or more"):
        ids = extend_bpe(old, corpus, 9).get_vocab()
    assert sorted(ids, key=ids.get)[2:] == ["ab", "é", "éa", "ü"]
    assert "ß" in extend_bpe(old, corpus, 5, min_frequency=1).get_vocab()


def test_a_merge_that_spells_an_old_token_takes_no_id(monkeypatch):
    monkeypatch.setattr(text_bpe, "_SPARE_MERGES", 0)
    new = extend_bpe(toy(["a", "b", "c", "ab"]), ["ab", "abc", "abc"], 1)
    assert (new.encode("ab").ids, new.encode("abc").ids, new.get_vocab_size()) == ([3], [4], 5)


def test_a_token_that_old_merges_would_hide_is_left_out():
    old = toy(["a", "b", "c", "d", "e", "ab", "abc"], [("ab", "c")])
    new = extend_bpe(old, ["ab"] * 9 + ["cd"] * 8 + ["abcd"] * 7 + ["ee"] * 2, 2)
    assert new.get_vocab().keys() - old.get_vocab().keys() == {"cd", "ee"}


def test_settings_are_kept():
    old = edited("gpt2", dropout=0.5)
    old.enable_truncation(7)
    old.encode_special_tokens = True
    new = extend_bpe(old, CORPUS, 20)
    assert (new.model.dropout, new.truncation, new.encode_special_tokens) == (
        0.5,
        old.truncation,
        True,
    )
    assert new.get_vocab() == extend_bpe("gpt2", CORPUS, 20).get_vocab()


@pytest.mark.parametrize("family", ["auto-smollm2", "auto-mistral"])
def test_a_transformers_tokenizer_gives_one(family, tmp_path):
    size = len(old := zoo.load(family))
    new = extend_bpe(old, CORPUS, NEW)
    assert (type(new), len(old), len(new)) == (type(old), size, size + NEW)
    new.save_pretrained(tmp_path)
    assert type(old).from_pretrained(tmp_path)(CORPUS).input_ids == new(CORPUS).input_ids


@pytest.mark.parametrize(
    ("family", "corpus", "number", "message"),
    [
        ("bert", CORPUS, 1, "is a WordPiece model"),
        ("t5", CORPUS, 1, "is a Unigram model"),
        ("sp-mistral", CORPUS, 1, "runs on sentencepiece.* tokenizer.json"),
        ("gpt2", ["", "<|endoftext|>"], 1, "corpus is empty"),
        ("gpt2", CORPUS, 0, "1 or more"),
        ("gpt2", CORPUS, 10**9, "too large"),
    ],
)
def test_what_is_refused(family, corpus, number, message):
    with pytest.raises(ValueError, match=message):
        extend_bpe(zoo.load(family), corpus, number)


def test_memory_follows_the_distinct_words_in_text_with_no_spaces(monkeypatch):
    monkeypatch.setattr(text_bpe, "_MOST_HELD_CHARACTERS", 1000)

    def peak(lines):
        words = ["a" * size for size in range(200, 210)]
        tracemalloc.start()
        try:
            extend_bpe(toy("a,"), (",".join(chance.choices(words, k=9)) for _ in range(lines)), 1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 1.5 * peak(1000)


@pytest.mark.parametrize("name", [zoo.HUB["smollm2"], "roberta-base", "old/tokenizer.json", "old"])
def test_the_command_writes_a_folder_that_transformers_loads(run, name):
    from transformers import AutoTokenizer

    if name.startswith("old"):
        zoo.load("auto-mistral").save_pretrained("old")
    Path("a.txt").write_text("\n".join(CORPUS), "utf-8")
    result = run("extend", name, "a.txt", "-n", NEW, "-o", "new")
    assert result.stdout == f"Added {NEW} tokens, and wrote new.\n"
    old, new = map(AutoTokenizer.from_pretrained, (name.removesuffix("/tokenizer.json"), "new"))
    for setting in ("chat_template", "special_tokens_map", "all_special_ids", "model_max_length"):
        assert getattr(new, setting) == getattr(old, setting)
    expected = extend_bpe(name, CORPUS, NEW).encode_batch(AWKWARD)
    assert new(AWKWARD).input_ids == [encoding.ids for encoding in expected]


def test_the_command_keeps_the_rules_that_a_transformers_class_would_replace(run):
    Path("a.txt").write_text("שלום 2024\n" * 9, "utf-8")
    assert run("extend", zoo.HUB["smollm2"], "a.txt", "-n", 4, "-o", "new").exit_code == 0
    changes = diff(zoo.HUB["smollm2"], "new")
    assert [one.message for one in changes.findings if one.level != "info"] == []
    assert changes.cut_differently == ("Hebrew",)


def test_the_command_takes_a_bare_tokenizer_and_replaces_nothing(run):
    from transformers import AutoTokenizer

    Path("data").mkdir()
    Path("data/a.txt").write_text("\n".join(CORPUS), "utf-8")
    arguments = ("extend", "hebrew-bpe", "data", "-n", 5, "-o")
    assert run(*arguments, "new").exit_code == 0
    expected = extend_bpe("hebrew-bpe", CORPUS, 5).encode(CORPUS[0]).ids
    assert AutoTokenizer.from_pretrained("new").encode(CORPUS[0]) == expected
    for output, message in [
        ("new", "exists"),
        ("data/new", "next run"),
        ("no/new", "Cannot write"),
    ]:
        assert message in run(*arguments, output).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["data", "new"]


def test_the_manual_gives_a_model_rows_from_the_old_pieces():
    torch = pytest.importorskip("torch")
    from transformers import AutoTokenizer

    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    old = AutoTokenizer.from_pretrained("distilgpt2")
    new = extend_bpe(old, ["שלום"] * 2, 4)
    exec(page.partition("```py\n")[2].partition("```")[0], names := {"old": old, "new": new})
    model, [token_id] = names["model"], new.encode("שלום")
    rows = model.get_input_embeddings().weight
    assert torch.allclose(rows[token_id], rows[old.encode("שלום")].mean(0))
    assert model(**new("שלום", return_tensors="pt")).logits.shape == (1, 1, len(new))


def test_flores_devtest_meets_the_target(data_dir):
    with tarfile.open(data_dir / "flores" / "flores200-subset.tar.xz") as archive:
        lines = archive.extractfile("devtest/heb_Hebr.devtest").read().decode().splitlines()
    assert length(extend_bpe("gpt2", data_dir / "hebrew" / "corpus", 8000), lines) <= 32_300
