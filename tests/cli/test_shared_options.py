import json
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer

from tokenseam import EncodingVisualizer


@pytest.mark.parametrize(
    ("command", "compares"),
    [("show", True), ("report", True), ("explain", False), ("tokenize", False)],
)
def test_the_help_lists_every_form_of_tokenizer(run, command, compares):
    written = " ".join(run(command, "--help").output.split())
    assert "A Hub name, hf://NAME@REVISION, a path, tiktoken:NAME or hebrew-bpe." in written
    assert ("Repeat to compare." in written) == compares


@pytest.mark.slow
@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("flags", [[], ["--split-special-tokens"]])
def test_typed_special_tokens_follow_the_flag_or_else_the_tokenizer(run, saved, flags):
    text = "<|endoftext|>"
    Path("model").mkdir()
    Tokenizer.from_pretrained("gpt2").save("model/tokenizer.json")
    Path("model/tokenizer_config.json").write_text(json.dumps({"split_special_tokens": saved}))
    visualizer = EncodingVisualizer("model")
    split = saved or bool(flags)
    ids = visualizer.align(text, split_special_tokens=split).ids
    assert (len(ids) > 1) == split

    for command, draw in (("show", visualizer.render), ("explain", visualizer.explain)):
        printed = run(command, text, "-t", "model", *flags).output
        assert printed == f"{draw(text, split_special_tokens=split)}\n"
    Path("a.txt").write_text(text)
    arguments = ("tokenize", "a.txt", "-t", "model", "-o", "a.bin")
    if not split:
        assert "--no-split-special-tokens" in run(*arguments).output
        flags = ["--no-split-special-tokens"]
    assert run(*arguments, *flags).exit_code == 0
    assert tuple(np.fromfile("a.bin", "<u4")) == ids


def test_annotations_count_the_characters_of_the_file(run):
    text = "one\r\ntwo\r\nOtters nap.\r\n"
    Path("crlf.txt").write_bytes(text.encode("utf-8-sig"))
    assert f"“{text[10:16]}”" in run("show", "-f", "crlf.txt", "-a", 10, 16, "X").output


def test_a_diff_takes_names_and_a_vocabulary_takes_ids(run):
    printed = run("diff", "hebrew-bpe", "hebrew-bpe", "--names", "ours", "theirs").output
    assert "ours" in printed
    assert "theirs" in printed
    found = json.loads(run("vocabulary", "gpt2", "--id", 7, "--id", 3, "--json").output)
    assert [entry["id"] for entry in found] == [7, 3]
