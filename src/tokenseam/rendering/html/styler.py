"""Write elements, and the style sheet that every view shares."""

import html
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from markupsafe import Markup

from tokenseam.rendering.colors import OWN_SHARE_IN_TEXT

# Markdown, its usual extensions or a template engine act on these. In a sequence, it is enough to
# replace the first character.
_SIGNS = (*"\n*`[]{}\\$~^|@", "--", "..", "==", "++", "://")
_REFERENCES = {sign: f"&#{ord(sign[0])};{sign[1:]}" for sign in _SIGNS}
# No Markdown acts on an underscore between two letters, as in snake_case.
_LOOSE_UNDERSCORE = re.compile(r"_(?:(?<![^\W_]_)|(?![^\W_]))")
_EMOJI_NAME = re.compile(r":(?=[\w+-]+:)")
_MAY_NEED_ESCAPING = re.compile(r"[\0-\x1f!-/:-@\[-`{-\x7f]")  # ASCII controls and signs.

QUIET = "opacity:0.75"
# Sphinx's search index skips from "<style" to "</style>", even where those are in comments.
_SKIP, _RESUME = Markup("<!--<STYLE-->"), Markup("<!--</STYLE>-->")
# This is laid out like a block, but copying it adds no line break to the text.
FULL_LINE = "display:inline-block;vertical-align:top;width:100%"
# Likewise, this ends a line on the screen and is not copied.
SOFT_BREAK = '<br class="ts-tie"/>'


class Styler:
    """Writes elements with their styles.

    A fragment carries its essentials inline, since an untrusted notebook drops style sheets. A page
    turns each distinct style into a class, since no rule of the user's could beat an inline one.

    Attributes:
        is_scripted: Whether a script shows the markup. It then decides what is laid out, and gives
            a run its inner element when that is hovered.
    """

    def __init__(self, *, is_inline: bool, is_scripted: bool = False) -> None:
        self._is_inline, self.is_scripted = is_inline, is_scripted
        self._class_of_style: dict[str, str] = {}

    def opening(self, name: str, style: str = "", fallback: str = "", **attributes: object) -> str:
        """Write an opening tag.

        Args:
            name: The tag and its classes, as in `span.one.other`.
            style: Declarations, of which the empty ones are left out.
            fallback: Those that stand in for the style sheet where that is dropped.
            **attributes: `_` in a name stands for `-`. One that is `True` is written empty, and
                one that is empty is left out.
        """
        if self._is_inline:
            style = ";".join(filter(None, f"{style};{fallback}".split(";")))
            tag = f'{_start_tag(name)} style="{style}"' if style else _start_tag(name)
        else:
            known = self._class_of_style
            own = style.strip(";") and known.setdefault(style, f"ts-s{len(known)}")
            tag = _start_tag(f"{name}.{own}")
        for key, value in attributes.items():
            if value:
                tag += f' {key.replace("_", "-")}="{"" if value is True else _write(value)}"'
        return f"{tag}>"

    def element(self, name: str, style: str, *children: object, **attributes: Any) -> Markup:
        """Write an element. Each child is text, unless it is markup."""
        opening, content = self.opening(name, style, **attributes), "".join(map(_write, children))
        return Markup(f"{opening}{content}</{name.partition('.')[0]}>")

    def unindexed(self, name: str, style: str, *children: object, **attributes: Any) -> Markup:
        """Write one that a site's search skips. MkDocs stops at an inner one of the same tag."""
        attributes["data_search_exclude"] = True
        return self.element(name, style, _SKIP, *children, _RESUME, **attributes)

    def rules(self) -> str:
        """Return the rules for the classes made so far."""
        return "".join(
            f".tokenseam:where(.{name}),.tokenseam :where(.{name}){{{style}}}"
            for style, name in self._class_of_style.items()
        )


def escape(text: str) -> str:
    """Make text safe as content or as a quoted attribute, on one physical line.

    It also stays text when the HTML goes through Markdown or a template engine. Every string of a
    user's that is written into HTML comes through here.
    """
    if not _MAY_NEED_ESCAPING.search(text):
        return text
    text = html.escape(text)
    for sign, reference in _REFERENCES.items():
        if sign in text:
            text = text.replace(sign, reference)
    if ":" in text:
        text = _EMOJI_NAME.sub("&#58;", text)
    return _LOOSE_UNDERSCORE.sub("&#95;", text) if "_" in text else text


@lru_cache(maxsize=1024)
def _start_tag(name: str) -> str:
    tag, *classes = name.replace(".", " ").split()
    return f'<{tag} class="{" ".join(classes)}"' if classes else f"<{tag}"


def _write(value: object) -> str:
    return value if isinstance(value, Markup) else escape(str(value))


def legible(color: str) -> str:
    """Return the declaration for text in a colour. Where it is dropped, text has its own."""
    return f"color:color-mix(in srgb,{color} {OWN_SHARE_IN_TEXT}%,currentColor)"


@cache
def style_sheet() -> str:
    """Return `view.css` on one line."""
    source = Path(__file__).with_name("view.css").read_text("utf-8")
    source = re.sub(r"/\*.*?\*/", "", source, flags=re.DOTALL)
    compact = re.sub(r" ?([{};]) ?", r"\1", " ".join(source.split()))
    return re.sub(r"([:,]) ", r"\1", compact)


def write_tie(marks: str) -> str:
    """Write invisible marks of direction, which are not copied."""
    return f'<span class="ts-tie" data-search-exclude="">{marks}</span>' if marks else ""
