from pathlib import Path

from tokenseam import EncodingVisualizer


def test_it_prints_and_saves_what_python_gives(run):
    view = EncodingVisualizer("hebrew-bpe").explain("שלום עולם")
    assert run("explain", "שלום עולם", "-t", "hebrew-bpe").output == f"{view}\n"
    Path("a.txt").write_text("שלום עולם", "utf-8-sig")
    assert run("explain", "-f", "a.txt", "-t", "hebrew-bpe", "-o", "a.html").exit_code == 0
    assert Path("a.html").read_text("utf-8") == view.to_html(page=True)


def test_a_second_tokenizer_is_not_ignored(run):
    result = run("explain", "a", "-t", "gpt2", "-t", "hebrew-bpe")
    assert result.exit_code == 1
    assert "explain takes one tokenizer" in result.output
