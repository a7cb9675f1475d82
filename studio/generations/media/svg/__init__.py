"""Draws an SVG as a browser would.

The renderer, resvg, knows little CSS and no HTML, and passes over what it does not know. So the
source is first rewritten as groups and paths with every value worked out. Whatever this package
does not understand is refused by name, and never reaches the renderer.
"""
