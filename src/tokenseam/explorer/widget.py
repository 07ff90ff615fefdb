"""The explorer's state, and how the controls, the canvas and Python code change it."""

import operator
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets  # type: ignore[import-untyped]
import traitlets
from IPython.display import display

from tokenseam._base.arrays import common_prefix_length
from tokenseam._base.checks import check_text
from tokenseam._base.files import StrPath
from tokenseam._base.wording import escape_controls
from tokenseam.backends.resolving import resolve_tokenizers
from tokenseam.explorer.canvas import Canvas
from tokenseam.explorer.controls import Controls
from tokenseam.explorer.details import Pick, describe_pick
from tokenseam.explorer.frames import FrameWriter
from tokenseam.explorer.state import State
from tokenseam.explorer.static_copy import StaticCopy


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """The widget that `explore` returns. Its traits can be read, set and observed.

    Attributes:
        text: The text.
        selection: The selected characters as `(start, end)` string indices, or `None`. A token
            with no text has `start == end`. A change of the text clears it.
        shown: The names of the tokenizers that are drawn.
        add_special_tokens: Whether tokens such as `[CLS]` are put around the text.
    """

    text = traitlets.Any("")
    selection = traitlets.Any(None)
    shown = traitlets.Any(())
    add_special_tokens = traitlets.Bool(True)

    def __init__(self, tokenizers: Iterable[object] | Mapping[str, object], text: str) -> None:
        check_text(text)
        self._load_errors: list[str] = []
        resolved = resolve_tokenizers(tokenizers, on_error=self._load_errors.append)
        self._tokenizers = {escape_controls(name): one for name, one in resolved.items()}
        self._controls, self._static_copy = Controls(self._tokenizers), StaticCopy()
        self._writer, self._frames = FrameWriter(), count()
        self._canvas = Canvas(root=self._writer.root, static_copy=self._static_copy.name)
        self._own_text, self._drawn_text = text, text
        self._is_typing = self._is_setting_boxes = False
        self._saved_paths: set[Path] = set()
        super().__init__(self._controls.around(self._canvas))
        self.add_class("ts-explorer")
        self.text, self.shown = text, tuple(self._tokenizers)
        self._redraw()
        self._connect()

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
        if self._state.view is None:
            raise ValueError("There is nothing to save. Show at least one tokenizer.")
        self._state.view.save(path)

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self._tokenizers)}: live in a running notebook>"

    def _ipython_display_(self) -> None:
        display(self._repr_mimebundle_(), raw=True)
        self._static_copy.show(self._state.view, self._errors)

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

    def _connect(self) -> None:
        controls, reporting = self._controls, self._reporting
        self.observe(lambda _: self._redraw(), ["text", "shown", "add_special_tokens"])
        self.observe(lambda _: self._follow_selection(), "selection")
        self._canvas.observe(reporting(self._follow_pick), "pick")
        self._canvas.on_msg(reporting(self._catch_up))
        controls.text.observe(reporting(self._follow_typing), "value")
        controls.sample.observe(reporting(self._follow_sample), "value")
        for box in (*controls.tokenizers.values(), controls.special):
            box.observe(reporting(self._follow_check_boxes), "value")
        controls.save.on_click(reporting(self._save_from_button))

    def _reporting(self, handle: Callable[[], None]) -> Callable[..., None]:
        """Wrap the handler of a browser's event, whose exception would only reach a log."""

        def report(*_: object) -> None:
            try:
                handle()
            except Exception as error:
                self._canvas.errors = [*self._errors, escape_controls(str(error) or repr(error))]

        return report

    @property
    def _errors(self) -> list[str]:
        return [escape_controls(error) for error in self._load_errors + self._state.errors]

    def _redraw(self) -> None:
        shown = {name: self._tokenizers[name] for name in self.shown}
        self._state = State(shown, self.text, self.add_special_tokens)
        is_edited = self.text != self._drawn_text
        unchanged = common_prefix_length(self.text, self._drawn_text)
        self._drawn_text = self.text
        with self._canvas.hold_sync():
            self._canvas.errors = self._errors
            self._send_frame(next(self._frames), unchanged if is_edited else None, self._is_typing)
            if is_edited:
                self.selection = None
            self._follow_selection()
        self._update_controls()
        # While keys are coming, the static copy waits until the canvas asks to catch up.
        if not self._is_typing:
            self._update_static_copy()

    def _send_frame(self, number: int, edited: int | None = None, in_part: bool = False) -> None:
        content = self._writer.write(self._state.drawing, edited if in_part else None)
        self._canvas.frame = {"number": number, "edited": edited, **content}
        self._is_sent_in_part = in_part

    def _complete_frame(self) -> None:
        if self._is_sent_in_part:
            self._send_frame(self._canvas.frame["number"])

    def _catch_up(self) -> None:
        self._complete_frame()
        self._update_static_copy()

    def _update_controls(self) -> None:
        controls = self._controls
        if self.text != controls.sample.value:
            self._own_text = self.text
            controls.sample.index = 0
        controls.text.value = self.text
        controls.saved.value = ""
        self._is_setting_boxes = True
        controls.special.value = self.add_special_tokens
        for name, box in controls.tokenizers.items():
            box.value = name in self.shown
        self._is_setting_boxes = False

    def _update_static_copy(self) -> None:
        self._static_copy.update(self._state.view, self._errors)

    def _follow_typing(self) -> None:
        self._is_typing = True
        try:
            self.text = self._controls.text.value
        finally:
            self._is_typing = False

    def _follow_sample(self) -> None:
        self.text = self._controls.sample.value or self._own_text

    def _follow_check_boxes(self) -> None:
        if not self._is_setting_boxes:
            boxes = self._controls.tokenizers
            self.shown = [name for name, box in boxes.items() if box.value]
            self.add_special_tokens = self._controls.special.value

    def _follow_selection(self) -> None:
        """Pick the selected characters in the present drawing, unless the canvas already has."""
        canvas, rows = self._canvas, list(self._state.pictures)
        pick, frame = canvas.pick, canvas.frame["number"]
        if self.selection is None or not rows:
            canvas.pick = None
        elif not pick or (pick["frame"], pick["start"], pick["end"]) != (frame, *self.selection):
            row = pick["row"] if pick and pick["row"] in rows else rows[0]
            start, end = self.selection
            canvas.pick = Pick(frame=frame, row=row, start=start, end=end, token=None)

    def _follow_pick(self) -> None:
        canvas, pick = self._canvas, self._canvas.pick
        if pick is None:
            canvas.details = None
            if self._state.pictures:  # With no row to show it in, a selection waits for one.
                self.selection = None
        elif pick["frame"] != canvas.frame["number"]:
            # The click was on a drawing that has been replaced since, so its positions are void.
            self._follow_selection()
        else:
            self._complete_frame()
            canvas.details = describe_pick(self._state, pick)
            self.selection = pick["start"], pick["end"]

    def _save_from_button(self) -> None:
        name = self._controls.path.value
        path = Path(name).expanduser().resolve()
        self._controls.saved.value = ""
        if path.is_file() and path not in self._saved_paths:
            raise FileExistsError(f"{name} exists already. Choose another name.")
        self.save(name)
        self._saved_paths.add(path)
        self._canvas.errors = self._errors
        self._controls.saved.value = f"Saved {escape_controls(name)}"
