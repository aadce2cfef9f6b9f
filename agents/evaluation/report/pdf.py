"""Write a canvas as a PDF file, which holds the letters that it uses as a TrueType font."""

from reportlab import rl_config
from reportlab.lib.colors import HexColor
from reportlab.pdfgen.canvas import Canvas as Pdf

from p13agents.evaluation.report.canvas import Canvas, Shape, Text
from p13agents.evaluation.report.fonts import font

rl_config.useA85 = False  # Encoding the streams as ASCII is slow, and only makes a file larger.

# By whether a shape has a fill and a stroke, the PDF operator that paints it.
_PAINT_OPERATORS = {(True, True): "B", (True, False): "f", (False, True): "S"}
_ROUND_JOINS = 1
_SHARE_BEFORE_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}  # of a text's width


def as_pdf(canvas: Canvas) -> bytes:
    """Return the contents of a figure's PDF file. The same figure gives the same bytes."""
    pdf = Pdf(
        filename=None,
        pagesize=(canvas.width, canvas.height),
        invariant=True,
        initialFontName=font(is_bold=False).fontName,  # The default one would not be embedded.
    )
    # A PDF's y axis points up, and ours down.
    pdf.transform(1, 0, 0, -1, 0, canvas.height)
    pdf.setLineJoin(_ROUND_JOINS)
    for shape in canvas.shapes:
        _draw_shape(pdf, shape)
    for text in canvas.texts:
        _draw_text(pdf, text)
    return bytes(pdf.getpdfdata())


def _draw_shape(pdf: Pdf, shape: Shape) -> None:
    """Draw some lines or polygons."""
    pdf.saveState()
    if shape.fill:
        pdf.setFillColor(HexColor(shape.fill), alpha=shape.opacity)
    if shape.stroke:
        pdf.setStrokeColor(HexColor(shape.stroke))
        pdf.setLineWidth(shape.width)
        pdf.setDash(list(shape.dashes))

    # reportlab's own paths are slow to write their numbers.
    operations = []
    for (first_x, first_y), *others in shape.paths:
        operations.append(f"{first_x:g} {first_y:g} m")  # move to
        operations += [f"{x:g} {y:g} l" for x, y in others]  # line to
        if shape.fill:
            operations.append("h")  # close
    operations.append(_PAINT_OPERATORS[bool(shape.fill), bool(shape.stroke)])
    pdf.addLiteral("\n".join(operations))
    pdf.restoreState()


def _draw_text(pdf: Pdf, text: Text) -> None:
    """Draw a line of text."""
    typeface = font(text.is_bold)
    start = -_SHARE_BEFORE_ANCHOR[text.anchor] * typeface.stringWidth(text.text, text.size)
    pdf.saveState()
    pdf.transform(1, 0, 0, -1, text.x, text.y)  # Letters need the y axis that points up.
    if text.reads_upwards:
        pdf.rotate(90)
    pdf.setFillColor(HexColor(text.colour))
    pdf.setFont(typeface.fontName, text.size)
    pdf.drawString(start, 0, text.text)
    pdf.restoreState()
