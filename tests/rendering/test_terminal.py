import os
import re
import subprocess
import sys

import pytest
import zoo
from click.testing import CliRunner
from dom import parse

from tokenseam import EncodingVisualizer
from tokenseam.cli import main

SCRIPT = [sys.executable, "-c", "import tokenseam; tokenseam.EncodingVisualizer('gpt2')('a b 💩')"]
ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b\u202e"


def in_a_terminal(**settings):
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | settings
    subprocess.run(SCRIPT, stdout=writer, env=environment, check=True)
    output = os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(writer)
    return output


def show(*arguments, **options):
    return CliRunner().invoke(main, ["show", *map(str, arguments)], **options)


@pytest.mark.slow
def test_a_script_prints_colours_in_a_terminal():
    assert len(set(re.findall(r"48;5;(\d+)m", in_a_terminal()))) == 3


@pytest.mark.slow
def test_plain_under_no_color_and_in_a_pipe():
    for output in (in_a_terminal(NO_COLOR="1"), subprocess.check_output(SCRIPT).decode()):
        assert "a│ b│ ┆💩³" in output
        assert "\x1b" not in output


@pytest.mark.slow
def test_an_ascii_terminal_gets_escapes_and_no_crash():
    output = subprocess.check_output(SCRIPT, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"5 tokens" in output


def test_each_kind_of_text_has_a_symbol():
    view = zoo.visualizer("bert").render("a\u200bb 💩 [MASK]\n", [(0, 3, "X")], table=False)
    assert repr(view).splitlines()[1:4] == [
        "⟨[CLS]⟩a⌊‹U+200B›⌋┆b ⟦💩⟧ ⟨[MASK]⟩↵",
        "⟨[SEP]⟩",
        "  X  0:3  “a\\u200bb”",
    ]


def test_the_legend_does_not_take_typed_characters_for_signs():
    text = repr(zoo.visualizer("byt5").render("a┆b❲c❳┈", add_special_tokens=False))
    assert text.splitlines()[2] == "x² a character cut into 2 tokens"


@pytest.mark.parametrize("family", ["gpt2", "bert", "sp-mistral", "byt5"])
def test_escape_sequences_stay_text(family):
    visualizer = EncodingVisualizer(zoo.load(family), name=ESCAPES)
    assert set(repr(visualizer.render(ESCAPES, [(0, 5, ESCAPES)]))).isdisjoint("\x1b\x07\x9b\u202e")


def test_text_a_file_and_standard_input_agree(tmp_path):
    text = "שלום\r\nworld\r\n"
    expected = repr(EncodingVisualizer("gpt2").render(text)) + "\n"
    (file := tmp_path / "text.txt").write_bytes(text.encode("utf-8-sig"))
    assert show(text).stdout == show("-f", file).stdout == show(input=text).stdout == expected
    assert show("--encoding", "utf-16", input=text.encode("utf-16")).stdout == expected
    assert "14 characters" in show("-f", file, "--exact").stdout


def test_html_is_written_or_printed(tmp_path):
    view = EncodingVisualizer("hebrew-bpe").render("Tel Aviv", [(0, 3, "X")], table=False)
    arguments = ("Tel Aviv", "-t", "hebrew-bpe", "-a", 0, 3, "X", "--no-table")
    assert show(*arguments, "-o", tmp_path / "a.html").exit_code == 0
    assert (tmp_path / "a.html").read_text(encoding="utf-8") == view.to_html(page=True)
    assert show(*arguments, "-o", "-").stdout == view.to_html(page=True)
    assert parse(show(*arguments, "--fragment").stdout.strip()) == parse(view)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-f", "missing.txt"], "Cannot read missing.txt"),
        (["-f", "latin.html"], "--encoding"),
        (["-f", "latin.html", "--encoding", "klingon"], "no encoding"),
        (["-f", "latin.html", "-o", "latin.html"], "replace the input"),
        (["a", "-f", "latin.html"], "Give one"),
        (["a", "-t", "./missing"], "no tokenizer file"),
        (["a", "-o", "missing/a.html"], "Cannot write"),
        (["a", "-a", 0, 5, "X"], "length 1"),
    ],
)
def test_an_error_is_one_line(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "latin.html").write_bytes(b"caf\xe9")
    result = show(*arguments)
    [line] = result.stderr.splitlines()
    assert message in line
    assert result.exit_code == 1


def test_a_closed_pipe_is_quiet():
    command = [
        sys.executable,
        "-m",
        "tokenseam",
        "show",
        "a " * 9000,
        "-t",
        "hebrew-bpe",
        "-o",
        "-",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_heat_map_has_the_colours_of_its_bar():
    view = zoo.visualizer("gpt2").render("a b c d", scores=[-2, 0, 2, float("nan")], table=False)
    _, text, legend = view._terminal_text(color=True).splitlines()
    drawn, bar = (re.findall(r"48;5;(\d+)m", line) for line in (text, legend))
    assert drawn == [bar[0], bar[len(bar) // 2], bar[-1]]
    assert len(set(drawn)) == 3
    assert text.endswith("│ d")
