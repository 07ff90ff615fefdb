"""Figures as PDF, PNG or portable SVG, typeset by typst."""
