"""Each view says the same on a page, in a terminal and in a figure."""

import unicodedata
from collections import Counter

import dom
import pdf
import pytest
import regex
from tokenizers import Tokenizer

import tokenseam
from tokenseam import EncodingVisualizer, View
from tokenseam.rendering import blocks, phrases
from tokenseam.rendering.diagram import Diagram

# Latin letters only: a PDF gives other scripts back in drawing order, or not at all with no font.
TEXT = "Obama aide Kori Schulman wrote {from} the United States."
SETS = {"gold": [(0, 5, "PER"), (42, 55, "LOC")], "guess": [(0, 5, "ORG"), (42, 52, "LOC")]}
CHAT = [{"role": "user", "content": "Do otters nap?"}, {"role": "assistant", "content": "Yes."}]
GPT2, BERT, T5 = "gpt2", "bert-base-uncased", "google-t5/t5-small"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLY = [
    {"token": "Otters", "logprob": -0.01, "top_logprobs": []},
    {"token": " fly", "logprob": -3.0, "top_logprobs": [{"token": " swim", "logprob": -0.1}]},
]
BATCH = {
    "input_ids": [[48, 25, 3763, 50256], [48, 25, 645, 50256]],
    "labels": [[-100, -100, 3763, -100]] * 2,
}


# Each medium has a legend in its own signs, and its own room for tables and folds.
SILENT = ("Bar", "WebOnly", "Legend", "TokenList", "Table", "Fold", "Group", "Diagram")


def extended():
    tokenizer = Tokenizer.from_pretrained(GPT2)
    tokenizer.add_tokens(["chul"])
    return tokenizer


VIEWS = {
    "annotations": lambda: EncodingVisualizer(T5).render(TEXT, SETS),
    "windows": lambda: EncodingVisualizer(BERT).render("Who?", pair=TEXT, max_length=14, stride=2),
    "stopped": lambda: EncodingVisualizer(GPT2).render(TEXT, max_tokens=3),
    "chat": lambda: EncodingVisualizer(SMOLLM).render(CHAT),
    "vocabulary": lambda: EncodingVisualizer(GPT2).vocabulary("Magik"),
    "audit": lambda: tokenseam.audit(T5),
    "diff": lambda: tokenseam.diff(GPT2, extended(), [TEXT, "hello world"]),
    "batch": lambda: EncodingVisualizer(GPT2).render_batch(BATCH),
    "logprobs": lambda: tokenseam.render_logprobs(REPLY),
    "comparison": lambda: tokenseam.compare([GPT2, "roberta-base", T5], TEXT, SETS),
    "texts": lambda: EncodingVisualizer(T5).render({"long": TEXT, "short": "a cat"}, max_length=9),
    "grid": lambda: tokenseam.compare([GPT2, T5], {"long": TEXT, "short": "a cat"}, rows=[0]),
    "inputs": lambda: EncodingVisualizer(GPT2).diff("Answer: Fish", "Answer: "),
    "bpe": lambda: EncodingVisualizer(GPT2).explain("Unbelievably so"),
    "wordpiece": lambda: EncodingVisualizer(BERT).explain("Otters nap"),
    "unigram": lambda: EncodingVisualizer(T5).explain("Unbelievably"),
    "report": lambda: tokenseam.measure([GPT2, T5], {"long": [TEXT], "short": ["a cat"]}),
}


def said_by(content):
    """Yield the phrases and the pictures of some blocks, but not what only a page has room for."""
    match content:
        case str():
            yield content
        case list() | tuple():
            for part in content:
                yield from said_by(part)
        case phrases.Text() | blocks.Paragraph():
            yield from said_by(content.text)
        case phrases.Spelling():
            yield "".join(part.text for part in content.parts)
        case phrases.Tile():
            yield from said_by(content.lines)
        case blocks.Heading():
            yield from said_by([content.lead, content.details])
        case blocks.Notes():
            yield from (finding.message for finding in content.findings)
        case blocks.Table() if content.rows:
            yield from said_by([[column.heading for column in content.columns], content.rows])
            yield from said_by([fold.blocks for fold in content.folds if fold.need == "essential"])
        case blocks.Tokens():
            yield content.picture
        case blocks.Rows():
            for row in content.rows:
                yield from (row.name, row.count, row.stop_sign, row.picture)
        case blocks.Fold(need="essential") if content.blocks:
            yield from said_by([content.title, content.blocks])
        case blocks.Group() if content.layout != "web":
            yield from said_by(content.blocks)
        case Diagram() if content.piles:
            yield from content.row_names
        case _:
            # A new kind of block must be given a case above, or be listed as saying nothing.
            assert type(content).__name__ in SILENT


def words_of(text):
    return regex.findall(r"[A-Za-z]+|[0-9]+", unicodedata.normalize("NFKC", text))


def text_on_page(element):
    """Elements part words. A style sheet says nothing."""
    if isinstance(element, str):
        return element
    if element.tag == "style":
        return ""
    return " ".join(map(text_on_page, element.children))


def is_written_in(letters, text):
    """Cuts, chips and other rows may come between the letters of a picture."""
    rest = iter(text)
    return all(letter in rest for letter in letters)


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_says_the_same_in_every_medium(name, tmp_path):
    view = VIEWS[name]()
    View.save(view, tmp_path / "view.pdf", width=1500)  # A report's own figure is its charts.
    media = {
        "page": text_on_page(dom.parse(view)),
        "terminal": repr(view),
        "figure": pdf.text_of(tmp_path / "view.pdf"),
    }
    said = list(said_by(view._document.blocks))
    pictures = [one for one in said if not isinstance(one, str)]
    wording = [one for one in said if isinstance(one, str)]
    wording += {bar.annotation.label for picture in pictures for bar in picture.bars}
    expected = Counter(words_of(" ".join(wording)))
    assert expected.total() > 4
    for medium, text in media.items():
        assert expected - Counter(words_of(text)) == {}, medium
        for picture in pictures:
            letters = "".join(words_of(picture.placement.text[: picture.end]))
            assert is_written_in(letters, text), medium
