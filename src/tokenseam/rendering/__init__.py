"""Draw alignments as HTML and as terminal text."""
