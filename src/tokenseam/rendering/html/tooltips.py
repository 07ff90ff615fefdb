"""Write the escaped `title` of every run."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tokenseam.alignment.arrays import pick
from tokenseam.rendering.descriptions import bytes_text, piece_text, run_remarks
from tokenseam.rendering.html.styler import escape
from tokenseam.rendering.picture import Picture


class Tooltips:
    """Each distinct token is described once; tabs line the columns up in few bytes.

    Attributes:
        of_token: One line for each drawn token.
        of_run: The whole tooltip of each drawn run.
    """

    def __init__(self, picture: Picture) -> None:
        table = picture.placement.tokens
        details = [
            f"\tid {token_id:<3}\t{escape(piece_text(entry))}"
            + ("" if picture.placement.symbols and not entry.bytes else f"\t{bytes_text(entry)}")
            for token_id, entry in zip(table.distinct_ids, table.entries, strict=True)
        ]
        in_order = pick(details, table.places[: picture.drawn_tokens]).tolist()
        if picture.scores:
            score = picture.scores.text
            in_order = [f"{line}\tscore {score(index)}" for index, line in enumerate(in_order)]
        self.of_token = lines = [f"#{index}{detail}" for index, detail in enumerate(in_order)]

        first = picture.runs.first[: picture.drawn_runs]
        stop = picture.runs.stop[: picture.drawn_runs]
        self.of_run: NDArray[np.object_] = pick(
            ["in no token", *lines], np.where(stop, first + 1, 0)
        )
        several = np.flatnonzero(stop - first > 1)
        self.of_run[several] = [
            f"{b - a} tokens&#10;{'&#10;'.join(lines[a:b])}"
            for a, b in zip(first[several].tolist(), stop[several].tolist(), strict=True)
        ]
        as_lines = cache(lambda remark: escape("\n" + remark))
        for run, remark in run_remarks(picture).items():
            self.of_run[run] += as_lines(remark)
