import re
from math import inf, nan

import numpy as np
import pytest
import zoo
from dom import parse


def draw(text, scores, family="gpt2"):
    return parse(zoo.visualizer(family).render(text, scores=scores))


def fills(element):
    """The red, green, blue and alpha of each colour that an element is filled with."""
    style = element.attrs["style"]
    stripes = re.search(r"background-image:(.*)", style)
    colors = (
        re.findall(r"#(\w{8})", stripes[1])[::2]
        if stripes
        else re.findall(r"color:#(\w{8})", style)
    )
    return [tuple(bytes.fromhex(color)) for color in colors]


def test_higher_scores_are_stronger():
    view = draw("a b c", [0.1, 0.9, 0.5])
    low, high, middle = (fills(run)[0][3] for run in view.runs)
    assert low < middle < high
    assert view.runs[1].title.endswith("score 0.9")
    assert view.find("ts-color-bar")[0].text.split() == ["0.1", "0.9"]


def test_mixed_signs_diverge_around_zero():
    view = draw("a b c", [-1, 0, 4])
    negative, zero, positive = (fills(run)[0] for run in view.runs)
    assert negative[2] > negative[0]
    assert positive[0] > positive[2]
    assert zero[3] < negative[3] < positive[3]
    assert view.find("ts-color-bar")[0].text.split() == ["-4", "4"]


def test_log_probabilities_are_strongest_where_lowest():
    likely, unlikely, impossible = (
        fills(run)[0][3] for run in draw("a b c", [-0.1, -9, -inf]).runs
    )
    assert likely < unlikely == impossible


def test_a_split_character_shows_each_value():
    emoji = draw("a 💩", [0, 1, 2, 3]).runs[-1]
    alphas = [fill[3] for fill in fills(emoji)]
    assert alphas == sorted(set(alphas))
    assert len(alphas) == 3
    assert re.findall(r"score (\d)", emoji.title) == ["1", "2", "3"]


def test_nan_is_no_score_and_chips_have_scores():
    view = draw("a b", [2, nan, 1, None], "bert")
    assert fills(view.runs[0]) == [(0, 0, 0, 0)]
    assert view.runs[0].title.endswith("score none")
    assert "score 2" in view.find("ts-chip")[0].title
    assert "no score" in view.find("ts-legend")[0].text


@pytest.mark.parametrize(
    "scores", [[0, 0], [nan, nan], [3, 3], [inf, -inf], [1e308, -1e308], [0, 5e-324]]
)
@pytest.mark.filterwarnings("error")
def test_flat_and_extreme_scores(scores):
    assert [len(fills(run)) for run in draw("a b", scores).runs] == [1, 1]


def test_lists_arrays_and_tensors_agree():
    class Tensor:
        """Like a tensor that needs gradients or is on a GPU, it refuses numpy but not tolist."""

        def __array__(self):
            raise RuntimeError

        def tolist(self):
            return [[0.5, 1.0]]

    assert draw("a b", [0.5, 1]) == draw("a b", np.float16([0.5, 1])) == draw("a b", Tensor())


def test_a_wrong_length_gives_both_counts_and_a_hint():
    with pytest.raises(ValueError, match=r"Got 2 scores for 4 tokens.*2 special tokens"):
        draw("a b", [1, 2], "bert")
    with pytest.raises(ValueError, match=r"shape \(2, 2\)"):
        draw("a b", np.eye(2), "bert")
    with pytest.raises(TypeError, match="numbers"):
        draw("a b", ["high", "low"])


def test_the_terminal_lists_scores():
    assert " 0.25 " in repr(zoo.visualizer("gpt2").render("a b", scores=[0.25, 1]))


def test_close_scores_get_enough_digits():
    view = draw("a b", [0.99996, 0.99999])
    assert view.find("ts-color-bar")[0].text.split() == ["0.99996", "0.99999"]


def test_a_dict_is_not_read_as_its_keys():
    with pytest.raises(TypeError, match="not a dict"):
        draw("a b", {0: 0.5, 1: 0.9})


def test_truncation_does_not_fade_scores():
    last = draw("word " * 200, range(202), "minilm").runs[-2]
    assert "ts-truncated" in last.classes
    assert "opacity" not in last.attrs["style"]
