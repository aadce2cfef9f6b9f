"""Write a canvas as an SVG file. Its text stays text, which can be searched and edited."""

from html import escape

from p13agents.evaluation.report.canvas import WHITE, Canvas, Shape, Text
from p13agents.evaluation.report.fonts import FAMILY


def as_svg(canvas: Canvas) -> bytes:
    """Return the contents of a figure's SVG file."""
    width = f"{canvas.width:g}"
    height = f"{canvas.height:g}"
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="0 0 {width} {height}" font-family="{FAMILY}, sans-serif" '
        'stroke-linejoin="round">',
        f'<rect width="{width}" height="{height}" fill="{WHITE}"/>',
        *(_shape_element(shape) for shape in canvas.shapes),
        *(_text_element(text) for text in canvas.texts),
        "</svg>\n",
    ]
    return "\n".join(lines).encode()


def _shape_element(shape: Shape) -> str:
    """Return a shape as a `<path>`."""
    end = "Z" if shape.fill else ""
    paths = ["M" + " ".join(f"{x:g},{y:g}" for x, y in path) + end for path in shape.paths]
    attributes = f'd="{" ".join(paths)}" fill="{shape.fill or "none"}"'
    if shape.opacity < 1:
        attributes += f' fill-opacity="{shape.opacity:g}"'
    if shape.stroke:
        attributes += f' stroke="{shape.stroke}" stroke-width="{shape.width:g}"'
    if shape.dashes:
        lengths = " ".join(f"{length:g}" for length in shape.dashes)
        attributes += f' stroke-dasharray="{lengths}"'
    return f"<path {attributes}/>"


def _text_element(text: Text) -> str:
    """Return a text as a `<text>`."""
    attributes = (
        f'x="{text.x:g}" y="{text.y:g}" font-size="{text.size:g}" fill="{text.colour}" '
        f'text-anchor="{text.anchor}"'
    )
    if text.is_bold:
        attributes += ' font-weight="bold"'
    if text.reads_upwards:
        attributes += f' transform="rotate(-90 {text.x:g} {text.y:g})"'
    return f"<text {attributes}>{escape(text.text, quote=False)}</text>"
