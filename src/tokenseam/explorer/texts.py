"""The texts in the explorer's list: the user's own, the samples, and edited copies of those."""

from typing import Any

from tokenseam._base.samples import read_samples

OWN_TEXT = "Your text"


class Texts:
    """Keeps every text that was typed, so that neither choosing nor editing another loses it."""

    def __init__(self, own_text: str) -> None:
        self._samples, self._note = read_samples()
        self._typed = {OWN_TEXT: own_text}
        self._chosen = OWN_TEXT

    @property
    def current(self) -> str:
        texts: dict[str, str] = self._typed | self._samples
        return texts[self._chosen]

    def choose(self, name: str) -> None:
        if name not in self._typed | self._samples:
            raise ValueError(f"There is no sample {name!r}.")
        self._chosen = name

    def edit(self, text: str) -> None:
        """Replace the chosen text. A sample stays as it is, and a new copy of it is chosen."""
        if self._chosen in self._samples:
            opening = f"{self._chosen} (edited"
            copies = sum(name.startswith(opening) for name in self._typed)
            self._chosen = f"{opening} {copies + 1})" if copies else f"{opening})"
        self._typed[self._chosen] = text

    def listing(self) -> dict[str, Any]:
        return {"names": [*self._typed, *self._samples], "chosen": self._chosen, "note": self._note}
