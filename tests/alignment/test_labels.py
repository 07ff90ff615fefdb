import json

import pytest
import zoo
from dom import parse

from tokenseam import EncodingVisualizer


def labels(family, text, annotations, **options):
    return zoo.visualizer(family).align(text).labels(annotations, **options)


def sentences(data_dir, name):
    with (data_dir / "ner" / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def test_an_entity_inside_a_token_is_flagged():
    view = parse(zoo.visualizer("xlmr").render("טסנו לישראל", [(6, 11, "LOC")]))
    [note], [bar] = view.find("ts-note"), view.find("annotation")
    assert "(6, 11, “LOC”) has an edge inside token" in note.text
    assert "▁לישראל" in note.text
    assert "▁לישראל" in view.find("ts-label")[0].title
    assert "dashed" in bar.attrs["style"]


def test_a_leading_space_is_no_mismatch():
    view = parse(zoo.visualizer("gpt2").render("in Tel Aviv", [(3, 11, "LOC")]))
    assert not view.find("ts-note", "ts-cuts")


def test_labels_for_each_family():
    text, spans = "a Zygmunt left", [(2, 9, "PER")]
    assert labels("bert", text, spans) == [None, "O", "B-PER", "I-PER", "I-PER", "I-PER", "O", None]
    assert labels("bert", text, spans, first_token_only=True) == [
        *(None, "O", "B-PER", None, None, None, "O", None)
    ]
    assert labels("gpt2", "a 💩", [(2, 3, "E")]) == ["O", "B-E", "I-E", "I-E"]
    assert labels("t5", "buy a pear", [(4, 5, "X")])[:3] == ["O", "O", "B-X"]


def test_neighbours_with_one_label_each_begin():
    assert labels("gpt2", "red fox", [(0, 3, "A"), (4, 7, "A")]) == ["B-A", "B-A"]


def test_prefixes_of_a_pipeline_are_kept():
    entities = [
        {"entity": "B-LOC", "start": 0, "end": 3},
        {"entity": "I-LOC", "start": 4, "end": 8},
    ]
    assert labels("gpt2", "Tel Aviv", entities) == ["B-LOC", "I-LOC"]


def test_the_visualizers_converter_applies():
    visualizer = EncodingVisualizer("gpt2", annotation_converter=lambda end: (0, end, "A"))
    assert visualizer.align("red fox").labels([3]) == ["B-A", "O"]


def test_overlaps_name_both_annotations():
    nested, crossing = [(0, 9, "A"), (4, 9, "B")], [(0, 9, "A"), (4, 16, "B")]
    with pytest.raises(ValueError, match=r"\(0, 9, “A”\) and \(4, 9, “B”\).*outermost=True"):
        labels("gpt2", "red river valley", nested)
    assert labels("gpt2", "red river valley", nested, outermost=True) == ["B-A", "I-A", "O"]
    with pytest.raises(ValueError, match="neither holds the other"):
        labels("gpt2", "red river valley", crossing, outermost=True)


def test_an_annotation_left_without_a_token_is_named():
    with pytest.warns(UserWarning, match=r"\(2, 5, “B”\)"):
        assert labels("gpt2", "river", [(0, 2, "A"), (2, 5, "B")]) == ["B-A"]


def test_named_sets_have_lanes_of_their_own():
    sets = {"gold": [(0, 3, "LOC")], "predicted": [(20, 24, "LOC")]}
    view = parse(zoo.visualizer("gpt2").render("Tel Aviv is far from Rome", sets))
    assert [label.text for label in view.find("ts-label")] == ["LOC ≠", "LOC ≠"]
    gold, predicted = (
        dict(rule.split(":") for rule in bar.attrs["style"].split(";"))
        for bar in view.find("annotation")
    )
    assert gold["padding-bottom"] != predicted["padding-bottom"]
    assert gold["border-bottom"].split()[-1] == predicted["border-bottom"].split()[-1]


@pytest.mark.parametrize("family", ["mbert", "xlmr", "roberta"])
def test_split_english_words_get_the_corpus_tags(data_dir, family):
    for sentence in sentences(data_dir, "en_pud.jsonl"):
        words, text = sentence["words"], sentence["text"]
        alignment = zoo.visualizer(family).align([text[start:end] for start, end in words])
        starts, ends, position = {}, {}, 0
        for start, end in words:
            starts[start], ends[end] = position, position + end - start
            position += end - start + 1
        spans = [(starts[e["start"]], ends[e["end"]], e["label"]) for e in sentence["entities"]]
        found = alignment.labels(spans, first_token_only=True)
        assert [label for label in found if label] == sentence["tags"]


@pytest.mark.filterwarnings("ignore:No token is left")
@pytest.mark.parametrize(
    ("name", "has_cuts"), [("en_pud.jsonl", False), ("he_iahltwiki.jsonl", True)]
)
def test_real_entities_against_a_token_by_token_reading(data_dir, name, has_cuts):
    visualizer, flagged = zoo.visualizer("xlmr"), 0
    for sentence in sentences(data_dir, name):
        text, entities = sentence["text"], sentence["entities"]
        alignment = visualizer.align(text)
        tokens = list(alignment.tokens)
        for token, label in zip(tokens, alignment.labels(entities, outermost=True), strict=True):
            touched = {
                e["label"]
                for e in entities
                if text[max(e["start"], token.start) : min(e["end"], token.end)].strip()
            }
            if text[token.start : token.end].strip():
                assert label[2:] in touched if touched else label == "O"
        expected = {
            (e["start"], e["end"])
            for e in entities
            for token in tokens
            for edge in (e["start"], e["end"])
            if text[token.start : edge].strip() and text[edge : token.end].strip()
        }
        titles = [
            label.title.split("\n")
            for label in parse(visualizer.render(text, entities, table=False)).find("ts-label")
        ]
        assert len(titles) == len(entities)
        assert {tuple(map(int, t[1].split(":"))) for t in titles if len(t) > 2} == expected
        flagged += len(expected)
    assert bool(flagged) == has_cuts


def test_each_text_of_a_pair_starts_a_word():
    alignment = zoo.visualizer("bert").align("is", pair="bob")
    assert alignment.labels([], first_token_only=True) == [None, "O", None, "O", None]


def test_a_given_word_starts_with_its_lone_marker():
    found = labels("t5", ["buy", "a"], [(0, 3, "O"), (4, 5, "X")], first_token_only=True)
    assert found == ["O", "B-X", None, None]
