"""See and measure how a tokenizer cuts text, in any script.

Example:
    >>> from tokenseam import EncodingVisualizer
    >>> EncodingVisualizer("gpt2").align("a 💩").tokens_at(2)
    (1, 2, 3)
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenseam._base.findings import Finding as Finding
    from tokenseam.alignment.annotations import Annotation as Annotation
    from tokenseam.alignment.model import Alignment as Alignment
    from tokenseam.alignment.model import Token as Token
    from tokenseam.auditing.audit import Audit as Audit
    from tokenseam.auditing.audit import audit as audit
    from tokenseam.comparison import compare as compare
    from tokenseam.datasets import tokenize_dataset as tokenize_dataset
    from tokenseam.differences.diffing import Diff as Diff
    from tokenseam.differences.diffing import diff as diff
    from tokenseam.differences.inputs import InputDiff as InputDiff
    from tokenseam.explorer import explore as explore
    from tokenseam.logprobs import render_logprobs as render_logprobs
    from tokenseam.rendering.view import View as View
    from tokenseam.report.measuring import measure as measure
    from tokenseam.report.report import Report as Report
    from tokenseam.training.sequence_bpe import SequenceBPE as SequenceBPE
    from tokenseam.training.text_bpe import extend_bpe as extend_bpe
    from tokenseam.training.text_bpe import train_bpe as train_bpe
    from tokenseam.visualizer import EncodingVisualizer as EncodingVisualizer
    from tokenseam.vocabulary.entries import Entry as Entry
    from tokenseam.vocabulary.vocabulary import Vocabulary as Vocabulary

__version__ = "0.2.0"

# A name's module is imported on first use, so that nobody waits for parts they do not need.
_MODULES = {
    "Alignment": "alignment.model",
    "Annotation": "alignment.annotations",
    "Audit": "auditing.audit",
    "Diff": "differences.diffing",
    "EncodingVisualizer": "visualizer",
    "Entry": "vocabulary.entries",
    "Finding": "_base.findings",
    "InputDiff": "differences.inputs",
    "Report": "report.report",
    "SequenceBPE": "training.sequence_bpe",
    "Token": "alignment.model",
    "View": "rendering.view",
    "Vocabulary": "vocabulary.vocabulary",
    "audit": "auditing.audit",
    "compare": "comparison",
    "diff": "differences.diffing",
    "explore": "explorer",
    "extend_bpe": "training.text_bpe",
    "measure": "report.measuring",
    "render_logprobs": "logprobs",
    "tokenize_dataset": "datasets",
    "train_bpe": "training.text_bpe",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
