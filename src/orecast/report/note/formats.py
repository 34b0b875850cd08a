"""A document as one page that needs no other file, and as a Word file with real tables."""

from base64 import b64encode
from datetime import UTC, datetime
from io import BytesIO
from itertools import zip_longest
from typing import Any

import docx
import vl_convert
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Emu, Pt, RGBColor

from orecast.report import drawing
from orecast.report.note.document import Cell, Document, Figure, Gallery, Heading, Logo, Paragraph, Table, writable
from orecast.report.parts import render

# Word has both on Windows and on a Mac, and so has WPS.
LATIN_FONT = "Arial"
CHINESE_FONT = "Microsoft YaHei"
# Of A4, in centimetres.
PAGE_SIZE = (21.0, 29.7)
MARGIN = 2.0
TEXT_WIDTH = PAGE_SIZE[0] - 2 * MARGIN
NAME_WIDTH = 5.6
LOGO_SIZE = (5.0, 1.25)
CHART_WIDTH = 8.0
LONE_CHART_WIDTH = 11.0
# About 300 dots an inch at those widths.
CHART_SCALE = 3
WASH = "F4F6F9"

# By the name of Word's style: its size in points, whether it is bold, its colour, and the points before and after it.
_STYLES = {
    "Normal": (10, False, drawing.INK, 0, 5),
    "Title": (20, True, drawing.INK, 4, 4),
    "Subtitle": (10, False, drawing.MUTED, 0, 8),
    "Heading 1": (13, True, drawing.BLUE, 14, 5),
    "List Bullet": (10, False, drawing.INK, 0, 4),
    "Caption": (9, True, drawing.INK, 6, 2),
    "Letterhead": (11, True, drawing.MUTED, 0, 8),
    "Footer": (8, False, drawing.MUTED, 0, 0),
    "Notice": (10, True, drawing.AMBER, 0, 5),
    "Small": (8, False, drawing.MUTED, 4, 3),
    "Table Text": (9, False, drawing.INK, 2, 2),
}
_PARAGRAPH_STYLES = {"body": "Normal", "point": "List Bullet", "notice": "Notice", "small": "Small"}


def html_text(document: Document) -> str:
    """Render a document as a page. The template escapes every text."""
    logo = b64encode(document.logo.png).decode() if document.logo else None
    blocks = [(type(block).__name__, block) for block in document.blocks]
    return writable(str(render("note.html", document=document, logo=logo, blocks=blocks)))


def word_bytes(document: Document) -> bytes:
    """Render a document as a Word file."""
    word = docx.Document()
    _set_up(word, document)
    if document.logo or document.firm:
        letterhead = word.add_paragraph(style="Letterhead")
        if document.logo:
            _add_logo(letterhead, document.logo, writable(document.firm))
        letterhead.add_run(writable(document.firm))
    word.add_paragraph(writable(document.title), "Title")
    word.add_paragraph(document.subtitle, "Subtitle")
    for block in document.blocks:
        match block:
            case Heading(text):
                word.add_paragraph(text, "Heading 1")
            case Paragraph(text, style):
                word.add_paragraph(writable(text), _PARAGRAPH_STYLES[style])
            case Table():
                _add_table(word, block)
            case Gallery():
                _add_gallery(word, block)
    content = BytesIO()
    word.save(content)
    return content.getvalue()


def _element(name: str, inner: str = "", **attributes: str) -> Any:
    """Make an element of WordprocessingML for which the library has no call. No user's text passes through here."""
    written = " ".join(f'w:{key}="{value}"' for key, value in attributes.items())
    return parse_xml(f"<w:{name} {nsdecls('w')} {written}>{inner}</w:{name}>")


def _colour(code: str) -> RGBColor:
    """Read a colour written as #rrggbb."""
    return RGBColor.from_string(code[1:].upper())


def _set_up(word: Any, document: Document) -> None:
    """Set the page, the styles, the footer and the file's properties."""
    page = word.sections[0]
    page.page_width, page.page_height = map(Cm, PAGE_SIZE)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(MARGIN)
    for name, (size, bold, colour, before, after) in _STYLES.items():
        style = word.styles[name] if name in word.styles else word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        # The template's fonts are its theme's, which would outrank any that are named beside them.
        run = style.element.get_or_add_rPr()
        run.clear()
        run.append(_element("rFonts", ascii=LATIN_FONT, hAnsi=LATIN_FONT, cs=LATIN_FONT, eastAsia=CHINESE_FONT))
        style.font.size = Pt(size)
        style.font.bold = bold
        style.font.color.rgb = _colour(colour)
        run.append(_element("lang", val="en-GB", eastAsia="zh-CN"))
        style.paragraph_format.space_before = Pt(before)
        style.paragraph_format.space_after = Pt(after)
        style.paragraph_format.line_spacing = 1.0 if name == "Table Text" else 1.1
    footer = page.footer.paragraphs[0]
    footer.add_run(writable(f"{document.firm}  ".lstrip()))
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(_element("fldSimple", "<w:r><w:t>1</w:t></w:r>", instr="PAGE"))
    properties = word.core_properties
    properties.title = writable(document.title)[:255]
    properties.author = properties.last_modified_by = writable(document.firm)
    properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)


def _add_logo(paragraph: Any, logo: Logo, firm: str) -> None:
    """Add the logo, as large as fits its place."""
    scale = min(Cm(LOGO_SIZE[0]) / logo.width, Cm(LOGO_SIZE[1]) / logo.height)
    _add_picture(paragraph, logo.png, Emu(round(logo.width * scale)), firm)
    paragraph.add_run("  ")


def _add_picture(paragraph: Any, png: bytes, width: int, description: str) -> None:
    """Add a picture, with the words that stand for it."""
    paragraph.add_run().add_picture(BytesIO(png), width)._inline.docPr.set("descr", description)


def _add_table(word: Any, table: Table) -> None:
    """Add a table whose headings are repeated on each page, and none of whose rows is split between two."""
    count = len(table.headings)
    made = word.add_table(0, count)
    made.autofit = False
    for place, column in enumerate(made.columns):
        column.width = Cm((TEXT_WIDTH - NAME_WIDTH) / (count - 1) if place else NAME_WIDTH)
    style = word.styles["Table Text"].style_id
    for number, cells in enumerate([[Cell(text, tone="flat") for text in table.headings], *table.rows]):
        row = made.add_row()
        row._tr.get_or_add_trPr().extend([_element("cantSplit"), *[_element("tblHeader")] * (number == 0)])
        names_group = len(cells) == 1
        places = [row.cells[0].merge(row.cells[-1])] if names_group else row.cells
        rule = drawing.RULE if number else drawing.MUTED
        for column, (place, cell) in enumerate(zip(places, cells, strict=True)):
            properties = place._tc.get_or_add_tcPr()
            properties.append(_element("tcBorders", f'<w:bottom w:val="single" w:sz="4" w:color="{rule[1:]}"/>'))
            properties.extend([_element("shd", val="clear", fill=WASH)] * names_group)
            place.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
            paragraph = place.paragraphs[0]
            # By its id: the library would look a name up again for every cell.
            paragraph._p.style = style
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column else WD_ALIGN_PARAGRAPH.LEFT
            paragraph.paragraph_format.keep_with_next = names_group or not number
            _fill(paragraph, cell, bold=names_group)


def _fill(paragraph: Any, cell: Cell, bold: bool) -> None:
    """Write a cell's text, with its smaller line and its mark below."""
    toned = dict(zip(("fall", "flat", "rise"), drawing.direction_colours(), strict=True)).get(cell.tone)
    own = None if cell.mark else toned
    text = paragraph.add_run(writable(cell.text))
    text.bold = bold or None
    if own:
        text.font.color.rgb = _colour(own)
    for separator, small, colour in (("\n", cell.below, own), ("  " if cell.below else "\n", cell.mark, toned)):
        if small:
            run = paragraph.add_run(separator + writable(small))
            run.font.size = Pt(7.5)
            run.font.color.rgb = _colour(colour or drawing.MUTED)


def _add_gallery(word: Any, gallery: Gallery) -> None:
    """Add one chart, or several in two columns."""
    figures = list(gallery.figures)
    if len(figures) == 1:
        _add_figure(word.add_paragraph(), word.add_paragraph(), figures[0], LONE_CHART_WIDTH)
        return
    layout = word.add_table(0, 2)
    for pair in zip_longest(figures[::2], figures[1::2]):
        captions = layout.add_row().cells
        pictures = layout.add_row().cells
        for caption, picture, figure in zip(captions, pictures, pair, strict=True):
            if figure:
                _add_figure(caption.paragraphs[0], picture.paragraphs[0], figure, CHART_WIDTH)


def _add_figure(caption: Any, picture: Any, figure: Figure, width: float) -> None:
    """Fill two paragraphs with a chart's caption and its picture. A chart holds only figures, so any font will do."""
    caption.style = "Caption"
    caption.add_run(writable(figure.caption))
    caption.paragraph_format.keep_with_next = True
    _add_picture(picture, vl_convert.svg_to_png(figure.svg, scale=CHART_SCALE), Cm(width), writable(figure.caption))
