"""The names that the command line imports."""

from collections.abc import Sequence

from tokenseam.rendering.view import View
from tokenseam.report.document import examples_document
from tokenseam.report.measurement import Measurement


def write_examples(rows: Sequence[Measurement]) -> str:
    return repr(View(examples_document(rows)))
