"""Write a view as an SVG picture, with no browser at hand."""
