import itertools
from collections import defaultdict

import numpy as np
import pytest
import zoo
from dom import parse
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import tools

from tokenseam import Annotation, EncodingVisualizer


def html(text, annotations):
    return zoo.visualizer("gpt2").render(text, annotations).to_html()


def underlined(markup):
    texts = defaultdict(str)
    for bar in parse(markup).find("annotation"):
        texts[bar.attrs["data-label"]] += "".join(
            run.text for run in bar.find("even-token", "odd-token", "non-token")
        )
    return texts


def test_overlapping_annotations_are_whole_in_any_order():
    annotations = [(0, 16, "A"), (10, 21, "B"), (4, 9, "C")]
    [markup] = {
        html("red river valley road", order) for order in itertools.permutations(annotations)
    }
    assert underlined(markup) == {"A": "red river valley", "B": "valley road", "C": "river"}


@given(st.data(), st.text("ab \nש", min_size=1, max_size=30))
def test_any_annotations_underline_exactly_their_text(data, text):
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    annotations = [
        (*span, f"L{i}") for i, span in enumerate(data.draw(st.lists(spans, max_size=8)))
    ]
    markup = html(text, annotations)
    assert underlined(markup) == {label: text[start:end] for start, end, label in annotations}
    assert "".join(run.text for run in parse(markup).runs) == text
    assert len(parse(markup).find("ts-label")) == len(annotations)


def test_an_edge_inside_a_grapheme_takes_all_of_it():
    assert underlined(html("a👩🏽‍🚀b", [(2, 3, "A")])) == {"A": "👩🏽‍🚀"}


def test_every_form_gives_the_same_view():
    import spacy

    text = "in Tel Aviv"
    forms = [
        Annotation(3, 11, "LOC"),
        tools.Annotation(3, 11, "LOC"),
        [np.int32(3), np.int64(11), "LOC"],
        {"entity_group": "LOC", "word": "Tel Aviv", "start": 3, "end": 11},
        {"entity": "LOC", "index": 2, "start": 3, "end": 11},
        spacy.blank("en")(text).char_span(3, 11, "LOC"),
    ]
    expected = html(text, [(3, 11, "LOC")])
    assert [html(text, iter([form])) for form in forms] == [expected] * len(forms)
    converting = EncodingVisualizer("gpt2", True, lambda at: tools.Annotation(at, at + 8, "LOC"))
    assert converting.render(text, [3]).to_html() == expected


def test_a_label_is_shown_as_typed():
    [label] = parse(html("short", [(0, 5, 'size 6" <long>')])).find("ts-label")
    assert label.text == 'size 6" <long>'


def test_a_label_keeps_its_colour():
    def colours(annotations):
        bars = parse(html("Paris on a sunny Monday", annotations)).find("annotation")
        return [bar.attrs["style"].rsplit(" ")[-1] for bar in bars]

    [alone] = colours([(0, 5, "LOC")])
    beside, other = colours([(0, 5, "LOC"), (17, 23, "DATE")])
    assert alone == beside != other


@pytest.mark.parametrize("span", [(2, 9), (-2, 2), (3, 1)])
def test_an_annotation_that_does_not_fit(span):
    with pytest.raises(ValueError, match=rf"\({span[0]}, {span[1]}, “X”\).*length 5"):
        html("short", [(*span, "X")])


@pytest.mark.parametrize(
    "bad",
    [
        [(0, 1)],
        [(0.0, 1.5, "A")],
        [{"start": None, "end": None, "entity": "A"}],
        (0, 1, "A"),
        "LOC",
    ],
)
def test_what_is_no_annotation(bad):
    with pytest.raises(TypeError, match=r"[Aa]nnotation"):
        html("short", bad)


def test_an_empty_annotation_is_reported():
    assert "(2, 2, “X”)" in parse(html("short", [(2, 2, "X")])).find("ts-note")[0].text


def colours_of(labels, **options):
    annotations = [(i, i + 1, label) for i, label in enumerate(labels)]
    view = zoo.visualizer("gpt2").render("x" * len(labels), annotations, **options)
    bars = parse(view).find("annotation")
    return {bar.attrs["data-label"]: bar.attrs["style"].rsplit(" ")[-1] for bar in bars}


@given(st.lists(st.text("ABCDE", min_size=1) | st.sampled_from(["ORG", "DATE"]), max_size=12))
@example(["DATE", "ORGANIZATION", "ORG"])
@settings(max_examples=30)
def test_labels_in_one_view_have_different_colours(labels):
    assert len(set(colours_of(labels).values())) == len(set(labels))


def test_a_colour_that_the_user_gives_is_not_given_to_another_label():
    taken = colours_of(["LOC"])["LOC"]
    colours = colours_of(["B-LOC", "I-LOC", "MINE"], label_colors={"MINE": taken})
    assert colours["B-LOC"] == colours["I-LOC"] != colours["MINE"] == taken


def test_the_limit_on_depth_holds_across_sets():
    def sets(number):
        return {f"set {i}": [(0, 5, "A"), (0, 5, "B")] for i in range(number)}

    assert html("short", sets(50)).count("data-label") == 100
    with pytest.raises(ValueError, match=r"More than 100 .* every set"):
        html("short", sets(51))


STORY = "Obama aide Kori Schulman wrote from the United States."
GOLD = [(0, 5, "PER"), (11, 24, "PER"), (40, 53, "LOC")]


@pytest.mark.parametrize(
    ("predicted", "header", "labels"),
    [
        (GOLD, "3 of 3", []),
        ([(0, 5, "PER"), (10, 24, "PER"), (40, 53, "LOC")], "3 of 3", []),
        ([(0, 5, "ORG"), *GOLD[1:]], "2 of 3", ["predicted: ORG"]),
        ([GOLD[0], (11, 15, "PER"), (16, 24, "PER"), GOLD[2]], "2 of 3", ["predicted: PER"] * 2),
        (GOLD[:2], "2 of 3", ["gold: LOC"]),
        ([*GOLD, (6, 10, "JOB")], "3 of 4", ["predicted: JOB"]),
    ],
)
def test_disagreements_are_marked_and_counted(predicted, header, labels):
    view = zoo.visualizer("gpt2").render(STORY, {"gold": GOLD, "predicted": predicted})
    root = parse(view)
    assert f"{header} spans agree" in root.find("ts-header")[0].text
    marked = [label for label in root.find("ts-label") if label.text.endswith("≠")]
    assert [label.title.splitlines()[0] for label in marked] == labels
    assert len(root.find("ts-disagrees")) == repr(view).count(" ≠  ") == len(labels)


def test_a_set_is_named_once():
    view = zoo.visualizer("gpt2").render(STORY, {"gold": GOLD, "predicted": GOLD}, table=False)
    for text in (parse(view).find("tokenized-text")[0].text, repr(view)):
        assert (text.count("gold"), text.count("predicted"), text.count("PER")) == (1, 1, 4)


def test_a_set_with_nothing_in_it_disagrees():
    view = zoo.visualizer("gpt2").render(STORY, {"gold": GOLD, "predicted": []})
    assert "0 of 3 spans agree" in repr(view)


def test_a_score_is_in_the_tooltip():
    found = {"entity_group": "PER", "score": np.float32(0.9871), "start": 0, "end": 5}
    view = zoo.visualizer("gpt2").render(STORY, [found])
    assert parse(view).find("ts-label")[0].title == "PER\n0:5\nscore 0.9871"
    assert "score 0.9871" in repr(view)
