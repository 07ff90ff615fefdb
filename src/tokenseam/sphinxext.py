"""A Sphinx extension that draws tokens with the `tokenize` directive.

Example:
    Add `"tokenseam.sphinxext"` to `extensions` in `conf.py`, and write::

        .. tokenize:: gpt2 hebrew-bpe
           :annotations: "Tel Aviv" LOC

           Tel Aviv is תל אביב
"""

import codecs
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, get_args

from tokenseam._base.checks import import_extra

import_extra("sphinx", "sphinx", "The Sphinx extension")

# ruff: noqa: E402
from importlib.metadata import version

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.builders import Builder
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata, OptionSpec
from sphinx.writers.html5 import HTML5Translator
from sphinx.writers.latex import LaTeXTranslator

from tokenseam._base.files import write_text
from tokenseam.alignment.annotations import Annotation
from tokenseam.backends.load import files_of
from tokenseam.comparison import compare
from tokenseam.rendering.html.styler import style_sheet
from tokenseam.rendering.options import Direction
from tokenseam.rendering.view import View
from tokenseam.visualizer import EncodingVisualizer

__all__ = ["setup"]

_SHEET = "tokenseam.css"
# Each flag, with the argument of `render` that it sets. The names are those of `tokenseam show`.
_FLAGS = {
    "no-special-tokens": ("add_special_tokens", False),
    "split-special-tokens": ("split_special_tokens", True),
    "no-header": ("header", False),
    "no-legend": ("legend", False),
    "no-notes": ("notes", False),
    "no-table": ("table", False),
    "table": ("table", True),
    "show-ids": ("show_ids", True),
}
# The line and the letters of Sphinx's default page, in points.
_LATEX_FIGURE = {"width": 450, "font_size": 10}
_NAME = re.compile(r'"([^"]+)"|(\S+)')
_ANNOTATION = re.compile(r'(?:(?P<start>\d+)\s+(?P<end>\d+)|"(?P<phrase>.+)")\s+(?P<label>.+)')
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})")

_logger = logging.getLogger(__name__)


class _TokenizedText(nodes.literal_block):
    """A view. A builder that does not know this class writes it as the literal block it is."""


def _draw(tokenizers: list[str | Path], *inputs: Any, **options: Any) -> View:
    if len(tokenizers) > 1:
        return compare(tokenizers, *inputs, **options)
    options.pop("width", None)
    return EncodingVisualizer(tokenizers[0]).render(*inputs, **options)


class _Tokenize(SphinxDirective):
    required_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec: ClassVar[OptionSpec] = {
        **dict.fromkeys([*_FLAGS, "escapes"], directives.flag),
        "annotations": directives.unchanged_required,
        "direction": lambda value: directives.choice(value, get_args(Direction)),
        "max-tokens": directives.nonnegative_int,
        "max-length": directives.nonnegative_int,
        "stride": directives.nonnegative_int,
        "width": directives.positive_int,
        "class": directives.class_option,
        "name": directives.unchanged,
    }

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        body = "\n".join(self.content)
        node = _TokenizedText(body, body, language="none", classes=self.options.get("class", []))
        self.set_source_info(node)
        self.add_name(node)
        try:
            # Every builder shares this node, so a figure is drawn only when LaTeX asks for it.
            node["draw"] = self._read_request(body)
            node["html"] = node["draw"]().to_html(stylesheet=False)
        except (ImportError, OSError, TypeError, ValueError) as error:
            _logger.warning("%s", error, location=node, type="tokenseam")
            # The cause may lie outside the document, as a network that is down does.
            self.env.note_reread()
        return [node]

    def _read_request(self, text: str) -> Callable[[], View]:
        if "escapes" in self.options:
            text = _ESCAPE.sub(lambda found: codecs.decode(found[0], "unicode_escape"), text)
        annotations = list(_read_annotations(self.options.get("annotations", ""), text))
        options: dict[str, Any] = dict(_FLAGS[flag] for flag in self.options if flag in _FLAGS)
        for name in {"direction", "stride", "width"} & self.options.keys():
            options[name] = self.options[name]
        for name in {"max-tokens", "max-length"} & self.options.keys():
            options[name.replace("-", "_")] = self.options[name] or None  # 0 lifts the limit.

        tokenizers = [self._locate(a or b) for a, b in _NAME.findall(self.arguments[0])]
        return partial(_draw, tokenizers, text, annotations, **options)

    def _locate(self, name: str) -> str | Path:
        """Find a path as Sphinx finds an image, and build the page again when it changes."""
        path = Path(self.env.relfn2path(name)[1])
        # A folder of documents about a model may well have the model's name.
        if not files_of(path) and not name.startswith((".", "/")):
            return name
        for file in filter(Path.is_file, path.iterdir()) if path.is_dir() else [path]:
            self.env.note_dependency(str(file))
        return path


def _read_annotations(lines: str, text: str) -> Iterator[Annotation]:
    for line in filter(None, map(str.strip, lines.splitlines())):
        fields = _ANNOTATION.fullmatch(line)
        if fields is None:
            raise ValueError(
                f'Cannot read the annotation {line!r}. Write START END LABEL or "PHRASE" LABEL, '
                "one to a line."
            )
        if fields["phrase"] is None:
            yield Annotation(int(fields["start"]), int(fields["end"]), fields["label"])
            continue
        if fields["phrase"] not in text:
            raise ValueError(
                f"The phrase {fields['phrase']!r} is not in the text. Copy it exactly."
            )
        for found in re.finditer(re.escape(fields["phrase"]), text):
            yield Annotation(*found.span(), fields["label"])


def _writes_web_pages(builder: Builder) -> bool:
    # An EPUB is strict XHTML, for readers with little CSS and no pointer.
    return builder.format == "html" and not builder.name.startswith("epub")


def _visit(translator: HTML5Translator, node: _TokenizedText) -> None:
    if "html" not in node or not _writes_web_pages(translator.builder):
        translator.visit_literal_block(node)
        return
    opening = translator.starttag(node, "div", "", style="margin:1em 0")
    translator.body.append(f"{opening}{node['html']}</div>\n")
    raise nodes.SkipNode


def _visit_latex(translator: LaTeXTranslator, node: _TokenizedText) -> None:
    if "html" not in node or not find_spec("typst"):
        translator.visit_literal_block(node)
        return
    name = f"tokenseam-{sha256(node['html'].encode()).hexdigest()[:16]}.pdf"
    try:
        with warnings.catch_warnings(record=True) as missing_glyphs:
            warnings.simplefilter("always", UserWarning)
            node["draw"]().save(Path(translator.builder.outdir, name), **_LATEX_FIGURE)
    except (ImportError, OSError, ValueError) as error:
        _logger.warning("%s", error, location=node, type="tokenseam")
        translator.visit_literal_block(node)
        return
    for warning in missing_glyphs:
        _logger.warning("%s", warning.message, location=node, type="tokenseam")
    targets = translator.hypertarget_to(node, anchor=True)
    translator.body.append(f"\n\n{targets}\\noindent\\sphinxincludegraphics{{{name}}}\n\n")
    raise nodes.SkipNode


def _add_style_sheet(app: Sphinx) -> None:
    # It is written before the pages, whose links to it carry its checksum.
    if _writes_web_pages(app.builder):
        static = Path(app.outdir, "_static")
        static.mkdir(parents=True, exist_ok=True)
        write_text(static / _SHEET, style_sheet())
        app.add_css_file(_SHEET)


def setup(app: Sphinx) -> ExtensionMetadata:
    """Register the directive. Sphinx calls this.

    Example:
        In `conf.py`::

            extensions = ["tokenseam.sphinxext"]
    """
    app.add_directive("tokenize", _Tokenize)
    app.add_node(
        _TokenizedText,
        html=(_visit, HTML5Translator.depart_literal_block),
        latex=(_visit_latex, LaTeXTranslator.depart_literal_block),
    )
    app.connect("builder-inited", _add_style_sheet)
    release = version("tokenseam")
    return {
        "version": release,
        # Views kept from an earlier build must not meet the style sheet of another release.
        "env_version": zlib.crc32((release + style_sheet()).encode()),
        "parallel_read_safe": True,
        "parallel_write_safe": True,
    }
