"""Write a canvas as a PDF file, which holds the letters that it uses as a TrueType font."""

from reportlab.pdfgen.canvas import FILL_NON_ZERO
from reportlab.pdfgen.canvas import Canvas as Pdf

from p13agents.evaluation.report.canvas import Canvas, Shape, Text
from p13agents.evaluation.report.fonts import font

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
    outline = pdf.beginPath()
    for first, *others in shape.paths:
        outline.moveTo(*first)
        for point in others:
            outline.lineTo(*point)
        if shape.fill:
            outline.close()

    pdf.saveState()
    if shape.fill:
        pdf.setFillColor(shape.fill, alpha=shape.opacity)
    if shape.stroke:
        pdf.setStrokeColor(shape.stroke)
        pdf.setLineWidth(shape.width)
        pdf.setDash(list(shape.dashes))
    pdf.drawPath(outline, stroke=bool(shape.stroke), fill=bool(shape.fill), fillMode=FILL_NON_ZERO)
    pdf.restoreState()


def _draw_text(pdf: Pdf, text: Text) -> None:
    """Draw a line of text."""
    typeface = font(text.is_bold)
    start = -_SHARE_BEFORE_ANCHOR[text.anchor] * typeface.stringWidth(text.text, text.size)
    pdf.saveState()
    pdf.transform(1, 0, 0, -1, text.x, text.y)  # Letters need the y axis that points up.
    if text.reads_upwards:
        pdf.rotate(90)
    pdf.setFillColor(text.colour)
    pdf.setFont(typeface.fontName, text.size)
    pdf.drawString(start, 0, text.text)
    pdf.restoreState()
