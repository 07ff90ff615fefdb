"""The live widget and its state. Importing this package imports ipywidgets and anywidget."""

import operator
import re
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import anywidget
import traitlets
from IPython.display import display

from tokenseam._base.checks import check_text
from tokenseam._base.files import StrPath
from tokenseam._base.samples import read_samples
from tokenseam._base.wording import escape_controls
from tokenseam.backends.load import Tokenizers, resolve_tokenizers
from tokenseam.explorer.frames import BOX_HEIGHT, Frame, Pick, describe_pick, search_vocabulary
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.html import open_root
from tokenseam.rendering.html.styler import Styler, style_sheet
from tokenseam.rendering.options import Options

__all__ = ["explore"]

_OPTIONS = ("add_special_tokens", "split_special_tokens", "max_tokens")
_OWN_TEXT = "Your text"
_BROWSER = Path(__file__).with_name("browser")
_STYLES = style_sheet() + (_BROWSER / "explorer.css").read_text("utf-8")
_STYLES += f".ts-board .ts-rows{{max-height:{BOX_HEIGHT}px}}"
_IMPORT = re.compile(r"^import [^;]*;$", re.MULTILINE)


def explore(
    tokenizers: Tokenizers,
    text: str = "",
    *,
    add_special_tokens: bool = True,
    split_special_tokens: bool | None = None,
    max_tokens: int | None = 25_000,
) -> "Explorer":
    """Return a Jupyter or marimo widget that draws a text under several tokenizers as you type.

    Hover over a token to light the same characters in every row. Click it, or use the arrow keys,
    to see its bytes, its code points and why the text was cut there. A tokenizer that cannot be
    loaded, or cannot encode the text, is reported inside the widget, and the others are still
    drawn.

    Args:
        tokenizers: A list of anything that `EncodingVisualizer` takes, or a mapping from the name
            to show to such a tokenizer.
        text: The text to start with.
        add_special_tokens: As for `EncodingVisualizer.render`.
        split_special_tokens: As for `EncodingVisualizer.render`.
        max_tokens: As for `EncodingVisualizer.render`. It applies to each row.

    Returns:
        An ipywidgets widget with `save(path)`, and traits to read, set or `observe`: `text`,
        `selection` (a `(start, end)` of string indices, or `None`), `shown` (the names of the
        tokenizers drawn) and the three options above.

    Raises:
        TypeError: If `tokenizers` is a single tokenizer, or `text` is not a string.
        ValueError: If there are no tokenizers, the text has a lone surrogate, or `max_tokens` is
            under 1.

    Example:
        >>> explorer = explore(["gpt2", "hebrew-bpe"], "💩 שלום")
        >>> explorer.selection = (2, 6)
        >>> explorer.text[slice(*explorer.selection)]
        'שלום'
    """
    return Explorer(
        tokenizers,
        text,
        add_special_tokens=add_special_tokens,
        split_special_tokens=split_special_tokens,
        max_tokens=max_tokens,
    )


class Event(TypedDict):
    """Something that the user did in the browser.

    Attributes:
        number: Counts the events, so that each is handled once and in order.
        name: A key of `Explorer._handlers`.
        value: The handler's argument. What the handler returns, if anything, is sent back.
    """

    number: int
    name: str
    value: Any


class Explorer(anywidget.AnyWidget):
    """The widget that `explore` returns. Its traits can be read, set and observed.

    Attributes:
        text: The text.
        selection: The selected characters as `(start, end)` string indices, or `None`. A token
            with no text has `start == end`. A change of the text clears it.
        shown: The names of the tokenizers that are drawn.
        add_special_tokens: Whether tokens such as `[CLS]` are put around the text.
        split_special_tokens: As for `EncodingVisualizer.align`.
        max_tokens: How many tokens of each row are drawn, or `None` for all.
    """

    # anywidget loads one module. None of these uses another before `render`, so any order will do.
    _esm = "".join(_IMPORT.sub("", one.read_text("utf-8")) for one in sorted(_BROWSER.glob("*.js")))

    text = traitlets.Any("").tag(sync=True)
    selection = traitlets.Any(None).tag(sync=True)
    shown = traitlets.Any(()).tag(sync=True)
    add_special_tokens = traitlets.Bool(True).tag(sync=True)
    split_special_tokens = traitlets.Bool(None, allow_none=True).tag(sync=True)
    max_tokens = traitlets.Any(Options.max_tokens).tag(sync=True)

    # The browser writes only this: every `Event` that it has not seen answered. Hosts merge the
    # changes of a trait while the kernel is busy, and in this form the last one holds them all.
    _events = traitlets.Any(()).tag(sync=True, echo_update=False)
    # The number of the last event that was handled.
    _answered = traitlets.Int(0).tag(sync=True)
    # What never changes: the names of tokenizers and samples, the styles and the root element.
    _setup = traitlets.Any().tag(sync=True)
    # The name of the `chosen` text, and all that were `kept` when it was chosen.
    _texts = traitlets.Any().tag(sync=True)
    _packed_frame = traitlets.Any().tag(sync=True)
    _pick = traitlets.Any().tag(sync=True)
    _details = traitlets.Any().tag(sync=True)
    _errors = traitlets.Any(()).tag(sync=True)
    # The class and the display id of an output that the widget hides while it is alive, if there is
    # one. HTML in the widget's own output would not do: JupyterLab prefers a dead widget to it.
    _static_copy_name = traitlets.Unicode().tag(sync=True)

    def __init__(self, tokenizers: Tokenizers, text: str, **options: Any) -> None:
        # Checked before the widget is opened, which a refusal would leave behind.
        check_text(text)
        for name, value in options.items():
            setattr(self, name, value)
        failures: list[str] = []
        resolved = resolve_tokenizers(tokenizers, on_error=failures.append)
        self._load_errors = list(map(escape_controls, failures))
        self._tokenizers = {escape_controls(name): one for name, one in resolved.items()}
        samples, note = read_samples()
        self._kept, self._event_in_hand = {_OWN_TEXT: text, **samples}, ""
        self._copied_frame: int | None = None
        # It gives a style the same class in every frame, so that a line that stays can be kept.
        self._styler = Styler(is_inline=False, is_scripted=True)
        names, root = tuple(self._tokenizers), open_root(Palette(), self._styler)
        setup = {"names": names, "samples": list(samples), "note": note}
        setup |= {"styles": _STYLES, "root": root}
        texts = {"chosen": _OWN_TEXT, "kept": dict(self._kept)}
        super().__init__(text=text, shown=names, _setup=setup, _texts=texts)
        self._own_layout = self.layout
        self._redraw(None)
        self.observe(lambda _: self._redraw(self._frame), ["text", "shown", *_OPTIONS])
        self.observe(lambda _: self._follow_selection(), "selection")
        self.observe(lambda change: self._answer(change.new), "_events")

    def save(self, path: StrPath) -> None:
        """Write the present view to a file, as `View.save` does.

        Raises:
            ValueError: If no tokenizer is drawn, or the suffix names no format.

        Example:
            >>> import pathlib, tempfile
            >>> from tokenseam import explore
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     path = pathlib.Path(folder, "tokens.html")
            ...     explore(["hebrew-bpe"], "שלום").save(path)
            ...     "שלום" in path.read_text("utf-8")
            True
        """
        self._frame.view().save(path)

    def close(self) -> None:
        """Remove the widget from the notebook, which then shows its static copy."""
        if self.comm is not None:
            self._update_static_copy()
            self._own_layout.close()
        super().close()

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self._tokenizers)}: live in a running notebook>"

    def _ipython_display_(self) -> None:
        self._static_copy_name = self._static_copy_name or f"ts-static-{uuid.uuid4().hex}"
        if self.comm is not None:
            data, metadata = self._repr_mimebundle_() or ({}, {})
            display(data, metadata=metadata, raw=True)
        self._show_static_copy(update=False)

    def _show_static_copy(self, *, update: bool) -> None:
        name, self._copied_frame = self._static_copy_name, self._frame.number
        copy = self._frame.static_copy(name)
        display(copy["data"], metadata=copy["metadata"], raw=True, display_id=name, update=update)

    def _update_static_copy(self) -> None:
        if self._static_copy_name and self._copied_frame != self._frame.number:
            self._show_static_copy(update=True)

    @traitlets.validate("text")
    def _check_text(self, proposal: Any) -> Any:
        check_text(proposal.value)
        return proposal.value

    @traitlets.validate("shown")
    def _check_shown(self, proposal: Any) -> tuple[str, ...]:
        names = [proposal.value] if isinstance(proposal.value, str) else list(proposal.value)
        if unknown := [name for name in names if name not in self._tokenizers]:
            raise ValueError(
                f"No tokenizer here is named {unknown[0]!r}. Choose from {list(self._tokenizers)}."
            )
        return tuple(name for name in self._tokenizers if name in names)

    @traitlets.validate("selection")
    def _check_selection(self, proposal: Any) -> tuple[int, int] | None:
        if proposal.value is None:
            return None
        remedy = f"Give (start, end) with 0 <= start <= end <= {len(self.text)}, or None."
        try:
            start, end = map(operator.index, proposal.value)
        except (TypeError, ValueError):
            raise TypeError(f"selection is {proposal.value!r}. {remedy}") from None
        if not 0 <= start <= end <= len(self.text):
            raise ValueError(f"selection is {proposal.value!r}. {remedy}")
        return start, end

    @traitlets.validate("max_tokens")
    def _check_max_tokens(self, proposal: Any) -> int | None:
        most = Options(max_tokens=proposal.value).max_tokens
        return None if most is None else int(most)

    @property
    def _handlers(self) -> dict[str, Callable[[Any], object]]:
        return {
            **{name: partial(setattr, self, name) for name in ("shown", *_OPTIONS)},
            "text": lambda typed: self._show_text(**typed),
            "pick": self._follow_pick,
            "search": self._search,
            "catch up": self._catch_up,
            "page": lambda _: self._frame.view().to_html(page=True),
        }

    def _answer(self, events: list[Event]) -> None:
        """Handle the new events. Send all that they change in one message, and then the replies."""
        replies = {}
        with self.hold_sync():
            for event in events:
                if event["number"] > self._answered:
                    replies[event["number"]] = self._handle(event)
                    self._answered = event["number"]
        for number, reply in replies.items():
            if reply is not None:
                self.send({"number": number, "reply": reply})

    def _handle(self, event: Event) -> object:
        self._event_in_hand = event["name"]
        try:
            return self._handlers[event["name"]](event["value"])
        except Exception as error:  # It may be from the user's observer, and would only be logged.
            self._errors = [*self._frame.errors, escape_controls(str(error) or repr(error))]
            return None
        finally:
            self._event_in_hand = ""

    def _show_text(self, name: str, text: str) -> None:
        """Show a text of the list. All are kept, so that a page that is reloaded loses none."""
        check_text(text)
        self._kept[name] = text
        if name != self._texts["chosen"]:
            self._texts = {"chosen": name, "kept": dict(self._kept)}
        self.text = text

    def _follow_pick(self, pick: Pick | None) -> None:
        # The positions of a click are void if its drawing has been replaced since.
        if pick is None or pick["frame"] == self._frame.number:
            self._show_pick(pick)
            self.selection = pick and (pick["start"], pick["end"])

    def _follow_selection(self) -> None:
        """Pick the selected characters in the present drawing, unless a click already has."""
        pick, frame, rows = self._pick, self._frame.number, list(self._frame.pictures)
        if self.selection is None or not rows:
            self._show_pick(None)
        elif not pick or (pick["frame"], pick["start"], pick["end"]) != (frame, *self.selection):
            row = pick["row"] if pick and pick["row"] in rows else rows[0]
            start, end = self.selection
            self._show_pick(Pick(frame=frame, row=row, start=start, end=end, token=None))

    def _show_pick(self, pick: Pick | None) -> None:
        with self.hold_sync():
            if pick:
                self._complete_frame()
            self._pick = pick
            self._details = pick and describe_pick(self._frame, pick)

    def _search(self, query: str) -> str:
        names = self.shown if query else ()
        return "".join(search_vocabulary(name, self._tokenizers[name], query) for name in names)

    def _redraw(self, before: Frame | None) -> None:
        options = {name: getattr(self, name) for name in _OPTIONS}
        shown = {name: self._tokenizers[name] for name in self.shown}
        self._frame = Frame(shown, self._load_errors, self.text, options, before)
        with self.hold_sync():
            if self.text != self._kept[self._texts["chosen"]]:  # Python code has set it.
                self._show_text(_OWN_TEXT, self.text)
            self._errors = self._frame.errors
            self._packed_frame = self._frame.pack(
                self._styler, in_part=self._event_in_hand == "text"
            )
            if self._frame.edited is not None:
                self.selection = None
            self._follow_selection()
        # After the user's own changes, the static copy waits until the browser asks to catch up.
        if not self._event_in_hand:
            self._update_static_copy()

    def _complete_frame(self) -> None:
        if not self._packed_frame["is_whole"]:
            self._packed_frame = self._frame.pack(self._styler)

    def _catch_up(self, places_copy: bool) -> object:
        """Do what was put off while keys were coming. The browser may place the copy itself."""
        self._complete_frame()
        if places_copy:
            return self._frame.static_copy(self._static_copy_name)
        self._update_static_copy()
        return None
