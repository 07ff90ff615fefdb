"""A comparison takes whatever a single view takes."""

import pytest
import regex
import zoo

from tokenseam import SequenceBPE, compare

BARE = {"header": False, "legend": False, "notes": False}
PAIR = {"gpt2": "gpt2", "bert": "bert-base-uncased"}


def test_the_second_text_of_a_pair_starts_a_stretch():
    view = compare(PAIR, "Who rowed across?", pair="The ferryman rowed across.", **BARE)
    first, second = repr(view).split("\n\n")
    assert (first.count("Who"), first.count("The"), first.count("[SEP]")) == (2, 0, 1)
    assert (second.count("Who"), second.count("The"), second.count("[SEP]")) == (0, 2, 1)


def test_chats_with_different_templates_are_drawn_one_after_the_other():
    import transformers

    terse = transformers.AutoTokenizer.from_pretrained("gpt2")
    terse.chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    messages = [{"role": "user", "content": "Unbelievable"}]
    view = compare({"A": terse, "B": zoo.HUB["smollm2"]}, messages, width=20, **BARE)
    assert view.to_html().count('class="tokenized-text"') == 2
    assert "ts-disputed" not in view.to_html(stylesheet=False)
    assert regex.fullmatch("A +B +", "".join(line[:1] for line in repr(view).splitlines()))


def test_named_sets_from_iterators_reach_every_row():
    sets = {"gold": iter([(0, 8, "LOC")]), "guess": iter([(0, 3, "PER")])}
    _, *rows = compare(PAIR, "Tel Aviv", sets).to_html().split('class="tokenized-text"')
    labels = [set(regex.findall('data-label="(.*?)"', row)) for row in rows]
    assert labels == [{"LOC", "PER"}] * 2


def test_the_terminal_says_which_tokenizer_an_annotation_does_not_fit():
    lines = repr(compare(["gpt2", "hebrew-bpe"], "שלום", [(0, 1, "X")], **BARE)).splitlines()
    assert [line.split(":")[0] for line in lines if "inside a token" in line] == ["hebrew-bpe"]


def test_each_row_has_its_own_scores():
    view = compare(PAIR, "a cat", scores={"bert": [None, 0.25, 0.75, None]})
    gpt2, bert = view.to_html().split('class="tokenized-text"')[1:]
    assert not regex.search(r'title="[^"]*0\.25', gpt2)
    assert regex.search(r'title="[^"]*0\.25', bert)


@pytest.mark.parametrize(
    ("scores", "error", "message"),
    [([1, 2], TypeError, "The rows are gpt2, bert"), ({"t5": [1]}, ValueError, "no such row")],
)
def test_scores_must_name_their_rows(scores, error, message):
    with pytest.raises(error, match=message):
        compare(PAIR, "a cat", scores=scores)


def test_sequences_are_counted_in_symbols():
    tune = [60, 62, 64, 65] * 10
    models = {size: SequenceBPE.train([tune], size) for size in (5, 7)}
    view = compare(models, tune, symbol_names=lambda note: f"note{note}", width=60)
    assert "symbols per token" in view.to_html()
    assert "character" not in repr(view)
    assert repr(view).count("note60") == 2 * 10
