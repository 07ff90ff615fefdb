"""What a diff says first, and whether a change does harm."""

import json

import pytest
import regex
import zoo
from dom import parse
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as pre

from tokenseam import diff, extend_bpe
from tokenseam.backends.load import load_backend
from tokenseam.vocabulary.scripts import group_by_script

CORPUS = ["הממשלה של ישראל", "hello world"]


def gpt2_with(*tokens):
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.add_tokens(list(tokens))
    return tokenizer


def small(*pieces):
    vocabulary = [*pre.ByteLevel.alphabet(), *pieces]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(sorted(vocabulary))}, []))
    tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def warnings(result):
    return {one.code: one.message for one in result.findings if one.level != "info"}


def said(result):
    return " ".join(repr(result).split())


@pytest.mark.slow
def test_the_legend_of_folded_words_is_folded_with_them():
    old = zoo.load("gpt2")
    result = diff(old, extend_bpe(old, ["שלום שלום"] * 2, 6), ["שלום שלום"])
    assert "┆" not in repr(result)
    assert "shares a token with its neighbour" in result.to_html()


def test_added_words_that_cut_others_apart_are_shown_in_a_word_of_the_corpus():
    result = diff(zoo.load("gpt2"), gpt2_with("של", "את"), CORPUS, names=("base", "extended"))
    assert repr(result).splitlines()[0] == "Old ids are kept · 1 warning · base → extended"
    assert "2 new; 50,257 → 50,259 in all" in said(result)
    assert "Cut differently Hebrew Cut alike Latin" in said(result)
    assert "Saves 2 tokens (11.8%): 17 → 15." in said(result)
    assert result.cut_differently == ("Hebrew",)
    assert "הממשלה" in warnings(result)["added-token-cuts-words"]
    drawn = ["".join(run.text for run in rows.runs) for rows in parse(result).find("ts-rows")]
    assert drawn[0] == "הממשלה" * 2
    assert all(any(change.word in text for text in drawn[1:]) for change in result.lost)


def test_merges_learned_from_one_script_touch_only_that_script():
    corpus = ["הממשלה של בֵּית־לחם גדולה והמדינה הזאת והמלך הגדול"] * 2
    result = diff(small(), extend_bpe(small(), corpus, 20, progress=False))
    assert (result.cut_differently, warnings(result)) == (("Hebrew",), {})
    assert len(result.examples) == 1


@pytest.mark.slow
def test_the_remedy_for_them_leaves_no_warning():
    new = gpt2_with(*(AddedToken(word, single_word=True) for word in ("של", "את")))
    assert warnings(diff(zoo.load("gpt2"), new, CORPUS)) == {}


def test_only_harm_that_the_old_one_did_not_do_is_told():
    old, new = small(), small()
    old.add_tokens(["ab", AddedToken("cd", single_word=True)])
    new.add_tokens(["ab", "cd", "<x>"])
    message = warnings(diff(old, new, ["abs bcde"]))["added-token-cuts-words"]
    assert "1 added token: “cd” is matched even inside “bcde”" in message


@pytest.mark.slow
def test_old_tokens_that_an_added_one_hides_are_unreachable():
    found = warnings(diff(zoo.load("gpt2"), gpt2_with("agikar")))
    assert "No text reaches 3 tokens" in found["unreachable"]
    assert "“SolidGoldMagikarp”" in found["added-token-cuts-words"]


def test_a_new_token_with_no_merge_is_unreachable():
    assert "1 token" in warnings(diff(small("zz"), small("zz", "zzz")))["unreachable"]


def test_a_round_trip_that_is_newly_lost_is_told():
    new = small()
    new.add_tokens([AddedToken("café", single_word=True)])
    assert "café" in warnings(diff(small(), new))["round-trip"]


def test_a_padding_token_is_harmless():
    new = small()
    new.add_special_tokens(["[PAD]"])
    new.enable_padding(pad_id=new.token_to_id("[PAD]"))
    result = diff(small(), new)
    assert (result.same, warnings(result)) == (False, {})
    assert result.cut_differently == ("Special tokens that are typed",)
    assert repr(result).splitlines()[0] == "Old ids are kept · old → new"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("normalizer", "changed", "alike"),
    [
        (normalizers.Lowercase(), {"Latin", "Greek", "Cyrillic"}, {"Hebrew", "Han", "Whitespace"}),
        (normalizers.Replace("1", "2"), {"Digits"}, {"Latin", "Whitespace"}),
        (normalizers.Replace("  ", " "), {"Whitespace"}, {"Latin", "Digits"}),
    ],
)
def test_the_kinds_of_text_that_change_are_told_from_those_that_do_not(normalizer, changed, alike):
    new = small()
    new.normalizer = normalizer
    result = diff(small(), new)
    assert changed <= set(result.cut_differently)
    assert alike.isdisjoint(result.cut_differently)


@pytest.mark.parametrize("other", ["hebrew-bpe", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_real_words_of_a_script_that_is_cut_alike_are_cut_alike(other, data_dir):
    old, new = zoo.load("gpt2"), load_backend(other).engine.tokenizer
    changed = {name.replace(" ", "_") for name in diff(old, new).cut_differently}
    texts = [
        path.read_text(encoding="utf-8") for path in (data_dir / "udhr" / "full").glob("*.txt")
    ]
    words = sorted({f" {word}" for text in texts for word in regex.findall(r"[\p{L}\p{M}]+", text)})
    groups = group_by_script(words)
    mixed = {place for name in changed & groups.keys() for place in groups[name].tolist()}
    alike = [word for place, word in enumerate(words) if place not in mixed]
    assert len(alike) > 100
    assert [word for word in alike if old.encode(word).tokens != new.encode(word).tokens] == []


def test_ids_that_are_not_kept_lead_and_the_rest_of_a_list_unfolds():
    result = diff(small(), small("aa"))
    assert said(result).startswith("Old ids are not kept")
    folds = [fold.text for fold in parse(result).find("ts-fold")]
    [rest] = [text for text in folds if text.startswith(f"And {len(result.renumbered) - 5} more")]
    assert "255256" in "".join(rest.split())


def test_a_rule_that_is_only_written_in_another_way_is_no_difference():
    old, new = small(), small()
    old.normalizer = normalizers.NFC()
    new.normalizer = normalizers.Sequence([normalizers.Sequence([]), normalizers.NFC()])
    new.pre_tokenizer = pre.Sequence([pre.ByteLevel(add_prefix_space=False, trim_offsets=False)])
    result = diff(old, new)
    assert (result.same, result.findings) == (True, ())


def test_a_token_that_is_now_put_around_a_text_is_drawn():
    old, new = small(), small()
    for tokenizer in (old, new):
        tokenizer.add_special_tokens(["<s>"])
    new.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 256)])
    assert "❲" in repr(diff(old, new))


def test_a_template_that_changes_only_for_tools_is_drawn_there(tmp_path):
    turns = "{% for m in messages %}{{ m.content }}{% endfor %}"
    templates = {"old": turns, "tools": turns + "{{ 'X' if tools }}", "same": turns + "{# #}"}
    for name, template in templates.items():
        (tmp_path / name).mkdir()
        small().save(str(tmp_path / name / "tokenizer.json"))
        config = json.dumps({"chat_template": template})
        (tmp_path / name / "tokenizer_config.json").write_text(config)
    assert "❲X❳" in repr(diff(tmp_path / "old", tmp_path / "tools"))
    assert "no sample chat" in repr(diff(tmp_path / "old", tmp_path / "same"))


@pytest.mark.slow
def test_passing_over_a_shared_model_changes_no_result(monkeypatch):
    old, new = zoo.load("gpt2"), gpt2_with("agikar", "é", AddedToken("<pad>", special=True))
    quick = diff(old, new)
    monkeypatch.setattr(type(load_backend(old).engine), "model_identity", lambda self: None)
    slow = diff(old, new)
    for name in ("added", "removed", "renumbered", "id_offset", "cut_differently"):
        assert getattr(quick, name) == getattr(slow, name)
    assert warnings(quick) == warnings(slow)


def test_with_no_corpus_a_cut_word_comes_from_the_samples():
    result = diff(zoo.load("gpt2"), gpt2_with("ים"))
    assert "הילדים" in warnings(result)["added-token-cuts-words"]
