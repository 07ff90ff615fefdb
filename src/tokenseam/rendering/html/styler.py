"""Attach essential styles to elements in the way that suits the document."""

import html


class Styler:
    """Writes `class` and `style` attributes.

    A fragment carries its essentials inline, since an untrusted notebook drops style sheets. A page
    turns each distinct style into a class, since no rule of the user's could beat an inline one.

    Attributes:
        is_scripted: Whether a script shows the markup. It then decides what is laid out, and gives
            a run its inner element when that is hovered.
    """

    def __init__(self, *, is_inline: bool, is_scripted: bool = False) -> None:
        self._is_inline, self.is_scripted = is_inline, is_scripted
        self._class_of_style: dict[str, str] = {}

    def attributes(self, classes: str, style: str = "", fallback: str = "") -> str:
        """Return the attributes. `fallback` stands in for the style sheet where that is dropped."""
        if self._is_inline:
            style = ";".join(filter(None, (style, fallback)))
        elif style:
            name = self._class_of_style.setdefault(style, f"ts-s{len(self._class_of_style)}")
            classes, style = f"{classes} {name}".lstrip(), ""
        pairs = (("class", classes), ("style", style))
        return " ".join(f'{name}="{value}"' for name, value in pairs if value)

    def rules(self) -> str:
        """Return the rules for the classes made so far."""
        return "".join(
            f".tokenseam:where(.{name}),.tokenseam :where(.{name}){{{style}}}"
            for style, name in self._class_of_style.items()
        )


def escape(text: str) -> str:
    """Make text safe as content or as a quoted attribute, on one physical line."""
    return html.escape(text).replace("\n", "&#10;")
