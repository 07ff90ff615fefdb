"""Tags, a pipeline's pieces and answers become spans."""

import numpy as np
import pytest

from tokenseam import EncodingVisualizer
from tokenseam.alignment.annotations import read_sets

WORDS = ["Kori", "Schulman", "left", "New", "York"]
QUESTION, CONTEXT = "Who wrote?", "Obama aide Kori Schulman wrote."


@pytest.fixture(scope="module")
def bert():
    return EncodingVisualizer("bert-base-cased")


@pytest.fixture
def read(bert):
    def read(text, annotations, converter=None, **options):
        placement = bert.align(text, **options)._placement
        found = read_sets(annotations, placement, converter)
        return [(placement.text[one.start : one.end], one.label, one.score) for one in found]

    return read


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("B-PER I-PER O B-LOC I-LOC", "Kori Schulman/PER New York/LOC"),
        ("I-PER I-PER O I-LOC B-LOC", "Kori Schulman/PER New/LOC York/LOC"),
        ("B-PER I-ORG O O I-ORG", "Kori/PER Schulman/ORG York/ORG"),
        ("S-PER I-PER O B-LOC E-LOC", "Kori/PER Schulman/PER New York/LOC"),
        ("B-PER L-PER I-PER U-LOC U-LOC", "Kori Schulman/PER left/PER New/LOC York/LOC"),
        ("PROPN PROPN VERB O B-", "Kori/PROPN Schulman/PROPN left/VERB York/B-"),
    ],
)
def test_tags_beside_words_become_spans(tags, spans, read):
    assert " ".join(f"{text}/{label}" for text, label, _ in read(WORDS, tags.split())) == spans


def test_tags_give_each_token_its_label(bert):
    labels = bert.align(WORDS[:3]).labels(["B-PER", "I-PER", "O"], first_token_only=True)
    assert labels == [None, "B-PER", None, "I-PER", None, None, "O", None]


def test_tags_cover_both_texts_of_a_pair_and_never_join_them(read):
    found = read(["a", "b"], ["O", "B-X", "I-X", "I-X"], pair=["c", "d"])
    assert [text for text, _, _ in found] == ["b", "c d"]


def test_numbered_tags_need_their_names(read):
    tags, names = np.array([1, 2, 0, 0, 0]), ["O", "B-PER", "I-PER"]
    with pytest.raises(TypeError, match=r"names\[i\]"):
        read(WORDS, tags)
    assert read(WORDS, [names[i] for i in tags]) == read(WORDS, tags, names.__getitem__)
    assert read(WORDS, tags, names.__getitem__) == [("Kori Schulman", "PER", None)]


def test_tags_that_do_not_fit_are_refused(read):
    with pytest.raises(ValueError, match="2 tags for 5 words"):
        read(WORDS, ["O", "O"])
    with pytest.raises(TypeError, match="list of words"):
        read("Kori left", ["B-PER", "O"])


def pieces(*given):
    return [{"entity": tag, "start": a, "end": b, "score": np.float32(s)} for tag, a, b, s in given]


def test_a_pipelines_pieces_are_joined_within_words_and_across_spaces(read):
    given = pieces(
        ("B-PER", 0, 2, 1), ("B-PER", 2, 4, 0.5), ("I-PER", 5, 13, 0.75), ("I-PER", 19, 22, 0.25)
    )
    expected = [("Kori Schulman", "PER", 0.75), ("New", "PER", 0.25)]
    assert read(" ".join(WORDS), given) == read(" ".join(WORDS), given[::-1]) == expected


def test_names_that_touch_in_a_script_without_spaces_stay_apart(read):
    given = pieces(("B-LOC", 0, 1, 1), ("I-LOC", 1, 2, 1), ("B-LOC", 2, 3, 1), ("I-LOC", 3, 4, 1))
    assert [text for text, _, _ in read("北京上海", given)] == ["北京", "上海"]


@pytest.mark.slow
def test_a_real_pipeline_gives_the_same_spans_with_and_without_aggregation(read):
    pytest.importorskip("torch")
    from transformers import pipeline

    text = "Obama aide Kori Schulman wrote from the United States."
    ner = pipeline("ner", "dslim/bert-base-NER")
    whole = read(text, ner(text, aggregation_strategy="first"))
    assert len(whole) == 3 < len(ner(text))
    for options in ({}, {"ignore_labels": []}):
        assert [span[:2] for span in read(text, ner(text, **options))] == [s[:2] for s in whole]


@pytest.mark.parametrize(
    ("answers", "score"),
    [
        ({"score": 0.5, "start": 11, "end": 24, "answer": "Kori Schulman"}, 0.5),
        ([{"score": 0.5, "start": 11, "end": 24, "answer": "Kori Schulman"}], 0.5),
        ({"text": ["Kori Schulman"] * 3, "answer_start": np.array([11] * 3)}, None),
        ([{"text": "Kori Schulman", "answer_start": 11}], None),
    ],
)
def test_an_answer_is_placed_in_its_context(answers, score, read):
    expected = [("Kori Schulman", "answer", score)]
    assert read(CONTEXT, answers) == expected
    assert read(QUESTION, answers, pair=CONTEXT) == expected
    assert read(CONTEXT, answers, pair=QUESTION) == expected
    assert read(QUESTION, {"gold": answers, "guess": answers}, pair=CONTEXT) == expected * 2
    with pytest.raises(ValueError, match="not at character 11 of the context"):
        read(f"{QUESTION} {CONTEXT}", answers)


def test_an_answer_that_the_question_also_spells_is_the_contexts(bert):
    placement = bert.align("Obama or not?", pair=CONTEXT)._placement
    [answer] = read_sets({"text": ["Obama"], "answer_start": [0]}, placement)
    assert answer.start == len("Obama or not?")


def test_a_question_with_no_answer_has_no_span(read):
    assert read(QUESTION, {"text": [], "answer_start": []}, pair=CONTEXT) == []
    assert read(QUESTION, {"score": 0.9, "start": 0, "end": 0, "answer": ""}, pair=CONTEXT) == []
