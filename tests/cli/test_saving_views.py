import sys
from pathlib import Path

import pdf
import pytest

AUDIT, DIFF = ["audit", "hebrew-bpe"], ["diff", "hebrew-bpe", "hebrew-bpe"]
VOCABULARY = ["vocabulary", "hebrew-bpe", "שלום"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "expected"),
    [(AUDIT, "Tokens by script"), (DIFF, "No difference found"), (VOCABULARY, "spells")],
)
def test_a_result_is_saved_as_a_figure_and_as_a_page(run, command, expected):
    for name in ("a.pdf", "a.html"):
        assert run(*command, "-o", name).exit_code == 0
    assert expected in pdf.text_of("a.pdf")
    assert expected in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize(("command", "status"), [(AUDIT, 2), (DIFF, 2), (VOCABULARY, 1)])
@pytest.mark.parametrize(
    ("output", "remedy"),
    [
        ("a.pdf", "tokenseam[figure]"),
        ("a.txt", "suffix .html"),
        ("no/a.html", "folder that exists"),
    ],
)
def test_an_output_that_cannot_be_saved_gives_only_its_remedy(
    run, monkeypatch, command, status, output, remedy
):
    monkeypatch.setitem(sys.modules, "typst", None)
    result = run(*command, "-o", output)
    assert result.exit_code == status
    [line] = result.output.splitlines()
    assert remedy in line
    assert list(Path().iterdir()) == []
