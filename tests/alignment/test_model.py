import dataclasses
import pickle

import pytest
import zoo

from tokenseam import Annotation


@pytest.fixture
def alignment():
    return zoo.visualizer("bert").align("Otters nap.")


def test_results_are_immutable(alignment):
    for target, name in (
        (alignment, "text"),
        (alignment.tokens[0], "id"),
        (Annotation(0, 1, "A"), "end"),
    ):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(target, name, 0)


def test_tokens_are_a_sequence(alignment):
    assert [token.piece for token in alignment.tokens[1:3]] == ["otter", "##s"]
    last = alignment.tokens[-1]
    assert (last.index, last.piece, last.start, last.end) == (5, "[SEP]", 11, 11)
    assert alignment.tokens[2].bytes == b"s"
    with pytest.raises(IndexError):
        alignment.tokens[6]


def test_a_position_outside_the_text(alignment):
    with pytest.raises(IndexError, match="Position 11 is outside a text of length 11"):
        alignment.tokens_at(11)


def test_alignments_are_values(alignment):
    assert pickle.loads(pickle.dumps(alignment)) == alignment
    assert alignment != zoo.visualizer("gpt2").align("Otters nap.")
    assert len({alignment, zoo.visualizer("bert").align("Otters nap.")}) == 1


def test_text_must_be_a_string():
    with pytest.raises(TypeError, match=r"not bytes\. Decode it"):
        zoo.visualizer("gpt2").align(b"text")
