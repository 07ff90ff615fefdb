"""Lay out the steps of a model as boxes, which survive where a host strips SVG and styles."""
