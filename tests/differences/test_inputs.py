"""Where two inputs part, held against their ids."""

import random
from itertools import takewhile
from operator import eq

import numpy as np
import pdf
import pytest
import zoo
from dom import parse

from tokenseam import EncodingVisualizer, SequenceBPE

QUESTION = "Question: What do otters eat?\nAnswer:"
CHAT = [
    {"role": "user", "content": "What do otters eat?"},
    {"role": "assistant", "content": "Fish."},
]
WORDS = [
    "the",
    " cat",
    " 猫",
    "狗",
    "  ",
    "\n",
    "é",
    "👩🏽\u200d🚀",
    " שלום",
    "ing",
    "<s>",
    "\u200b",
]


@pytest.fixture(scope="module")
def gpt2():
    return EncodingVisualizer(zoo.load("gpt2"))


def codes(result):
    return [finding.code for finding in result.findings]


def marked(result, name):
    texts = parse(result).find("tokenized-text")
    return "".join(one.text for text in texts for one in text.find(f"ts-{name}"))


def numbers(start, stop):
    return "".join(f" {number}" for number in range(start, stop))


def test_a_prompt_that_ends_in_a_space_is_cut_again_and_the_remedy_works(gpt2, tmp_path):
    trained, served = f"{QUESTION} Fish and crabs.", f"{QUESTION} "
    result = gpt2.diff(trained, served, names=("training", "serving"))
    assert (result.same, result.is_prefix, result.shared) == (False, False, 11)
    assert codes(result) == ["prefix-recut"]
    assert marked(result, "differs") == " Fish␣"
    result.save(tmp_path / "diff.pdf")
    for shown in (repr(result), parse(result).text, pdf.text_of(tmp_path / "diff.pdf")):
        assert "The first 11 tokens are shared" in shown
        assert "6 tokens" in shown
        assert "a space that training joins to “Fish”" in " ".join(shown.split())
    assert "Question" not in result.to_html()
    assert "#11" in result.to_html()
    mended = gpt2.diff(trained, served.rstrip())
    assert (mended.is_prefix, mended.same, mended.findings) == (True, False, ())
    assert "The tokens of second start those of first, which has 4 more tokens." in repr(mended)


@pytest.mark.parametrize(
    ("family", "shorter", "longer", "cause"),
    [
        ("gpt2", "a\n\n", "a\n\nb", "“\\n\\n” that is cut differently when more follows"),
        ("gpt2", "a play", "a playing", "“ play” that second joins to “ing”"),
        ("xlmr", "a cat", "a cat sat", "it ends with “</s>”"),
    ],
)
def test_the_cause_of_a_recut_is_named(family, shorter, longer, cause):
    result = EncodingVisualizer(zoo.load(family)).diff(shorter, longer)
    assert codes(result) == ["prefix-recut"]
    assert cause in repr(result)


def test_a_rollout_that_changes_when_it_is_encoded_again(gpt2):
    rollout = [*gpt2.align("I like").ids, *gpt2.align(" o").ids, *gpt2.align("tters").ids]
    result = gpt2.diff(np.array([rollout]), "I like otters")
    assert (result.shared, codes(result)) == (2, ["cut-differently"])
    assert "pass them on" in result.findings[0].message
    assert gpt2.diff(rollout, tuple(rollout)).same
    longer = gpt2.diff(rollout, "I like otters a lot")
    assert codes(longer) == ["prefix-recut"]
    assert "pass them on" in longer.findings[0].message


def test_a_chat_its_text_its_ids_and_its_prompt_are_compared():
    visualizer = EncodingVisualizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    whole = visualizer.align(CHAT)
    for form in (whole, whole.text, whole.ids):
        result = visualizer.diff(CHAT, form)
        assert (result.same, result.is_prefix, result.shared) == (True, True, len(whole.ids))
        assert result.findings == ()
    prompt = visualizer.align(CHAT[:1], add_generation_prompt=True)
    assert visualizer.diff(CHAT, prompt).is_prefix
    cut_short = whole.text.partition("otters")[0]
    assert codes(visualizer.diff(whole.ids, cut_short)) == ["prefix-recut"]
    system = {"role": "system", "content": "Be brief."}
    served = visualizer.align([system, CHAT[0]], add_generation_prompt=True)
    result = visualizer.diff(CHAT, served)
    assert codes(result) == ["text-differs"]
    assert marked(result, "differs").endswith("Be brief.Fish.<|im_end|>↵")


def test_a_start_token_in_only_one_and_a_start_token_twice_are_told():
    visualizer = EncodingVisualizer(zoo.load("xlmr"))
    result = visualizer.diff("a cat", visualizer.align("a cat", add_special_tokens=False))
    assert (result.shared, codes(result)) == (0, ["cut-differently"])
    assert "add_special_tokens" in result.findings[0].message
    assert "double-start" in codes(visualizer.diff("a cat", "<s>a cat"))


def test_other_texts_with_the_same_ids_are_the_same():
    result = EncodingVisualizer("bert-base-uncased").diff("A Cat", "a cat")
    assert (result.same, codes(result)) == (True, ["text-differs"])
    assert (
        codes(EncodingVisualizer("bert-base-uncased").diff("💩 play", "😀 playing"))[0]
        == "text-differs"
    )


def test_each_difference_is_drawn_and_named_and_the_rest_is_folded(gpt2):
    first = f"{numbers(0, 30)} cat{numbers(30, 60)}{numbers(60, 90)} old{numbers(90, 120)}"
    second = f"{numbers(0, 30)} dog{numbers(30, 60)} new{numbers(60, 90)}{numbers(90, 120)}"
    result = gpt2.diff(first, second)
    headings = [one.text for one in parse(result).find("ts-heading")]
    assert headings == ["Other text", "Only in second", "Only in first"]
    assert marked(result, "differs") == " cat dog new old"
    assert " 45" not in parse(result).text


def test_what_is_equal_between_two_close_differences_is_not_outlined(gpt2):
    result = gpt2.diff("a cat sat on a mat today", "a dog sat on a rug today")
    assert marked(result, "differs") == " cat mat dog rug"


def test_very_many_differences_are_cut_off_and_the_view_says_so(gpt2):
    first = list(range(1000, 3000))
    second = [token if token % 20 else 0 for token in first]
    result = gpt2.diff(first, second)
    assert "45 more differences" in parse(result).text
    assert "Not drawn: the differences after the first 50." in repr(result)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gpt2", "xlmr", "sp-mistral", "bert"])
def test_any_two_inputs_are_drawn_and_counted_as_their_ids_say(family):
    visualizer, chance = EncodingVisualizer(zoo.load(family)), random.Random(0)
    for _ in range(30):
        words = chance.choices(WORDS, k=chance.choice([0, 1, 5, 40]))
        edited = [word if chance.random() < 0.9 else chance.choice(WORDS) for word in words]
        first = visualizer.align("".join(words), pair=chance.choice([None, "b"]))
        second = visualizer.align(chance.choice(["".join(edited), "".join(edited[:3])]))
        result = visualizer.diff(first, chance.choice([second, second.ids]))
        shared = len(list(takewhile(bool, map(eq, first.ids, second.ids))))
        assert (result.shared, result.same) == (shared, first.ids == second.ids)
        assert result.is_prefix == (shared in (len(first.ids), len(second.ids)))
        assert bool(parse(result).find("ts-differs")) == ("❲" in repr(result)) != result.same


def test_the_spaces_between_given_words_are_not_drawn_as_lost():
    visualizer = EncodingVisualizer(zoo.load("gpt2"))
    words = numbers(0, 20).split()
    result = visualizer.diff(words, [*words[:10], "cat", *words[10:]])
    assert (result.shared, marked(result, "dropped")) == (10, "")


def test_integers_are_the_input_of_a_sequence_bpe():
    visualizer = EncodingVisualizer(SequenceBPE.train([[7, 9, 7, 9]], vocab_size=3))
    result = visualizer.diff([9, 7], [9, 7, 9])
    assert (result.shared, codes(result)) == (1, ["prefix-recut"])


def test_what_cannot_be_compared_is_refused(gpt2):
    with pytest.raises(ValueError, match="another tokenizer"):
        gpt2.diff("a", EncodingVisualizer("hebrew-bpe").align("שלום"))
    with pytest.raises(TypeError, match="what align returns"):
        gpt2.diff(CHAT, CHAT, add_generation_prompt=True)
    with pytest.raises(TypeError, match="two names"):
        gpt2.diff("a", "b", names="ab")


def test_names_and_text_stay_text(gpt2):
    markup = "<img src=x>\x1b[31m"
    result = gpt2.diff(f"a{markup}", "a", names=(markup, markup))
    assert "img" not in {element.tag for element in parse(result).walk()}
    assert "\x1b" not in repr(result)


def test_the_outline_of_a_difference_is_in_the_legend():
    found = EncodingVisualizer("gpt2").diff("Answer: Fish", "Answer: ")
    assert "❲x❳ where they differ" in repr(found)
    assert "where they differ" in found.to_html()
