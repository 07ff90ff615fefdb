"""Where `draw_batch` was."""

from tokenseam.batches.document import draw_batch as draw_batch
