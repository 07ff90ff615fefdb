"""Padding is found in rows that come with no attention mask."""

import numpy as np
import pytest
import zoo

from tokenseam import EncodingVisualizer
from tokenseam.alignment.inputs.ids import find_padding

END = 50256


@pytest.mark.parametrize(
    ("family", "rows", "labels", "expected"),
    [
        ("bert", [[101, 7, 102, 0, 0], [101, 7, 0, 7, 102]], None, ["...pp", "....."]),
        ("bert", [[0, 101, 102]], None, ["p.."]),
        ("gpt2", [[7, END, END], [7, 7, 7]], None, [".pp", "..."]),
        ("gpt2", [[7, END, END], [7, 7, END]], None, ["..p", "..."]),
        ("gpt2", [[7, END], [7, 7, 7]], None, ["..", "..."]),
        ("gpt2", [[7, END, END], [7, 7, 7]], [[7, END, -100], [7, 7, 7]], ["..p", "..."]),
        ("gpt2", [[END, END, END, 7], [7, 7, 7, 7]], None, ["ppp.", "...."]),
    ],
)
def test_a_texts_own_start_and_end_are_no_padding(family, rows, labels, expected):
    backend = EncodingVisualizer(zoo.HUB[family])._tokenizer.backend()
    found = find_padding(list(map(np.array, rows)), labels and list(map(np.array, labels)), backend)
    assert ["".join(np.where(flags, "p", ".")) for flags in found] == expected
