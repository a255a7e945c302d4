import datetime
import io
import random
import struct
import textwrap
import zlib
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pypdfium2
import pytest
from openpyxl.comments import Comment
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.shapes import PROG_ID

from nymgate.core.attachments import limits
from nymgate.core.attachments.model import Gap
from tests.attachments.files import WAVE, encoded, mail, pdf, png, read, saved, with_members

ROWS = [["Name", "Phone", "Total"], ["Ada King", "", "12.50"], ["Bo Chen", "415 555 0132", "7.00"]]
TABLE = "Name\tPhone\tTotal\nAda King\t\t12.50\nBo Chen\t415 555 0132\t7.00\n"
LEFT = "The tenant Maren Tolvaas agrees to pay the rent on the first day of each month, and to keep the flat tidy."
RIGHT = (
    "The owner Bruno Quillfeather agrees to mend the roof before the winter comes, and to paint the old door."
)


def table_by_rows(canvas):
    for down, row in enumerate(ROWS):
        for across, cell in enumerate(row):
            canvas.drawString(72 + 120 * across, 700 - 18 * down, cell)


def table_by_columns(canvas):
    for across in (2, 0, 1):
        for down, row in enumerate(ROWS):
            canvas.drawString(72 + 120 * across, 700 - 18 * down, row[across])


def turned_table(canvas):
    canvas.translate(800, 0)
    canvas.rotate(90)
    table_by_rows(canvas)


@pytest.mark.parametrize("page", [table_by_rows, table_by_columns, turned_table])
def test_a_table_in_a_pdf_keeps_its_rows_however_it_was_drawn(page):
    assert read(pdf(page)).text == TABLE


def test_columns_are_read_one_after_the_other_with_their_lines_joined():
    def page(canvas):
        canvas.drawCentredString(290, 760, "An agreement between the two parties that are named below")
        for down in range(4):
            for left, text in ((60, LEFT), (310, RIGHT)):
                canvas.drawString(left, 700 - 14 * down, textwrap.wrap(text, 32)[down])

    assert read(pdf(page)).text.split("\n\n")[1:] == [LEFT, RIGHT + "\n"]


def test_a_paragraph_beside_a_table_stays_whole_and_a_tables_long_cells_stay_apart():
    def beside(canvas):
        table_by_rows(canvas)
        for down, line in enumerate(textwrap.wrap(LEFT, 32)):
            canvas.drawString(400, 704 - 13 * down, line)

    def long_cells(canvas):
        for down, line in enumerate(textwrap.wrap(LEFT, 32)[:3]):
            canvas.drawString(72, 700 - 14 * down, line)
            canvas.drawString(400, 700 - 14 * down, "9.50")

    assert LEFT in read(pdf(beside)).text
    assert read(pdf(long_cells)).text.splitlines() == [
        f"{line}\t9.50" for line in textwrap.wrap(LEFT, 32)[:3]
    ]


def table_of(rows, padding, title=""):
    """A line break in a cell is where it wraps."""

    def page(canvas):
        canvas.drawString(72, 722, title)
        top = 700
        for row in rows:
            for across, cell in enumerate(row):
                for down, line in enumerate(cell.split("\n")):
                    canvas.drawString(72 + 90 * across, top - 14 * down, line)
            top -= 14 * (1 + max(cell.count("\n") for cell in row)) + padding

    return pdf(page)


@pytest.mark.parametrize("padding", [0.5, 8])
def test_the_lines_of_a_wrapped_cell_are_joined(padding):
    rows = [
        ["Name", "Customer\nnumber", "Mail", "Fee"],
        ["Bruno van\nQuillfeather", "447120", "bq@example.\norg", "7.00"],
        ["Bo Chen", "447121", "b@web.de", "9.00"],
    ]
    assert read(table_of(rows, padding, "These are the customers who paid")).text.splitlines() == [
        "These are the customers who paid",
        "Name\tCustomer number\tMail\tFee",
        "Bruno van Quillfeather\t447120\tbq@example.org\t7.00",
        "Bo Chen\t447121\tb@web.de\t9.00",
    ]


@pytest.mark.parametrize("padding", [0, 8])
def test_a_row_with_empty_cells_is_no_wrapped_line(padding):
    rows = [
        ["Name", "Town", "Fee"],
        ["Maren Tolva", "Ely", "7.00"],
        ["Bo Chen", "", ""],
        ["Al", "Ayr", "1"],
    ]
    assert read(table_of(rows, padding)).text.splitlines() == ["\t".join(row).rstrip() for row in rows]


def test_a_raised_number_does_not_join_the_value_before_it():
    def page(canvas):
        line = canvas.beginText(72, 700)
        for text, size, rise in (("SSN 536-22-8741", 12, 0), ("12", 8, 4), (", room 10", 12, 0), ("6", 8, 0)):
            line.setFont("Helvetica", size)
            line.setRise(rise)
            line.textOut(text)
        canvas.drawText(line)

    document = docx.Document()
    paragraph = document.add_paragraph("SSN 536-22-8741")
    paragraph.add_run("12").font.superscript = True
    paragraph.add_run(", room 106")
    assert read(pdf(page)).text == read(saved(document)).text == "SSN 536-22-8741^12, room 106\n"


def test_a_word_documents_clauses_keep_their_numbers():
    def level(number, form, text):
        settings = f'<w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/>'
        return f'<w:lvl w:ilvl="{number}">{settings}</w:lvl>'

    scheme, restart = '<w:abstractNumId w:val="90"/>', '<w:startOverride w:val="14"/>'
    numbering = (
        f'<w:abstractNum w:abstractNumId="90">{level(0, "upperRoman", "%1.")}{level(1, "lowerLetter", "%1(%2)")}'
        f'</w:abstractNum><w:num w:numId="90">{scheme}</w:num>'
        f'<w:num w:numId="91">{scheme}<w:lvlOverride w:ilvl="0">{restart}</w:lvlOverride></w:num></w:numbering>'
    )
    document = docx.Document()
    document.add_paragraph("x", "List Bullet")
    for list_id, depth in ((90, 0), (90, 1), (90, 1), (0, 0), (90, 0), (90, 1), (91, 0), (91, 0)):
        settings = document.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        settings.get_or_add_numId().val, settings.get_or_add_ilvl().val = list_id, depth
    change = {"word/numbering.xml": lambda xml: xml.replace(b"</w:numbering>", numbering.encode())}
    numbers = read(with_members(saved(document), change)).text.split("x\n")
    assert numbers == ["- ", "I. ", "I(a) ", "I(b) ", "", "II. ", "II(a) ", "XIV. ", "XV. ", ""]


def test_a_slides_labels_stand_beside_their_values_and_an_embedded_workbook_is_read():
    deck, book = pptx.Presentation(), openpyxl.Workbook()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for text, left, top in (("447120", 500, 10), ("Ward", 0, 200), ("MRN", 0, 0), ("East\nWest", 500, 200)):
        shapes.add_textbox(left, top, 400, 100).text_frame.text = text
    book.active.append(["Fee", 7])
    shapes.add_ole_object(io.BytesIO(saved(book)), PROG_ID.XLSX, 0, 900)
    assert read(saved(deck)).text.startswith(
        "[Slide 1]\nMRN\t447120\nWard\nEast\nWest\n\n[Sheet: Sheet]\nFee\t7\n"
    )


def test_a_sheets_tables_stay_apart_and_amounts_keep_their_currency():
    book = openpyxl.Workbook()
    for row in ([], ["Fee", 7.5, 8, 9], [], [], ["MRN"]):
        book.active.append(row)
    for cell, layout in (("B2", "#,##0.00 [$€-407]"), ("C2", '"$"#,##0'), ("D2", "[$-407]0.0")):
        book.active[cell].number_format = layout
    assert read(saved(book)).text == "[Sheet: Sheet]\nFee\t7.5 €\t8 $\t9\n\nMRN\n"


@pytest.mark.parametrize(
    ("charset", "encoding", "is_read"),
    [
        ("us-ascii", "utf-8", True),
        ("cp1252", "cp1252", True),
        ("utf-8", "cp1252", False),
        ("odd", "utf-8", False),
    ],
)
def test_a_mail_in_another_charset_than_it_names_is_not_garbled(charset, encoding, is_read):
    reading = read(f"To: a@b.de\nContent-Type: text/plain; charset={charset}\n\nJörg".encode(encoding))
    assert ("Jörg" in reading.text, [gap.matters for gap in reading.gaps]) == (
        is_read,
        [] if is_read else [True],
    )


def test_short_lines_are_not_joined():
    lines = ["Maren Tolvaas", "12 Harbour Road", "API_KEY=one two three four five six", "OTHER_KEY=seven"]

    def page(canvas):
        for down, line in enumerate(lines):
            canvas.drawString(72, 700 - 14 * down, line)

    assert read(pdf(page)).text.splitlines() == lines


def test_form_fields_stand_beside_their_labels_and_comments_follow():
    def page(canvas):
        canvas.drawString(72, 700, "Passport")
        canvas.acroForm.textfield("C01X00T47", name="f1_07[0]", x=160, y=695, width=150, height=18)
        canvas.acroForm.textfield(
            "Ada King", name="t2", tooltip="Full name", x=72, y=650, width=150, height=18
        )
        canvas.acroForm.checkbox(True, name="Married", x=72, y=600)
        canvas.textAnnotation("Ask Bo", Rect=(300, 300, 320, 320), T="(Cy Dunn)")

    lines = [line for line in read(pdf(page)).text.splitlines() if line]
    assert lines == [
        "Passport\tC01X00T47",
        "Full name: Ada King",
        "Married: [x]",
        "Comment by Cy Dunn: Ask Bo",
    ]


def test_pages_are_numbered_and_embedded_files_are_read():
    document = pypdfium2.PdfDocument(pdf("One", "Two"))
    document.new_attachment("ada_king.xml").set_data(b"<total>9</total>")
    assert read(saved(document)).text == (
        "[Page 1]\nOne\n\n[Page 2]\nTwo\n\n[Attached file: ada king.xml]\n<total>9</total>\n"
    )


def fill(table):
    for down, row in enumerate(ROWS):
        for across, cell in enumerate(row):
            table.cell(down, across).text = cell


def test_a_word_document_gives_all_its_text_but_none_that_was_deleted():
    document = docx.Document()
    paragraph = document.add_paragraph("Dear Ma")
    run = paragraph.add_run("ren,")
    paragraph.paragraph_format.tab_stops.add_tab_stop(1000)
    document.add_comment(run, "Is she?", author="Cy Dunn")
    fill(document.add_table(3, 3))
    document.sections[0].footer.paragraphs[0].text = "Case 7"
    inserted = (
        b"<w:sdt><w:sdtContent><w:p><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>new</w:t>"
        b"<w:pict><w:txbxContent><w:p><w:r><w:t>boxed</w:t></w:r></w:p></w:txbxContent></w:pict>"
        b"</w:r></w:ins></w:p></w:sdtContent></w:sdt><w:sectPr"
    )
    data = with_members(
        saved(document), {"word/document.xml": lambda xml: xml.replace(b"<w:sectPr", inserted)}
    )
    assert read(data).text == (
        f"Dear Maren,\n{TABLE}\nnew\nboxed\n\n\n[Headers and footers]\nCase 7\n\n[Comments]\nCy Dunn: Is she?\n"
    )


def test_a_presentation_gives_tables_charts_and_notes_in_the_order_shown():
    deck = pptx.Presentation()
    second, first = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    deck.slides._sldIdLst.append(deck.slides._sldIdLst[0])
    fill(first.shapes.add_table(3, 3, 0, 0, 900, 900).table)
    first.notes_slide.notes_text_frame.text = "Thank Ada"
    sales = CategoryChartData()
    sales.categories = ["Ada", "Bo"]
    sales.add_series("Sales", (3, 4))
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 900, 900, sales)
    text = read(saved(deck)).text
    assert text.startswith(f"[Slide 1]\n{TABLE}\n\n[Notes]\nThank Ada\n")
    assert "[Slide 2]\nSales\nAda\tBo\n3\t4\n" in text


def test_a_workbook_shows_numbers_as_they_are_formatted():
    book = openpyxl.Workbook()
    book.active.append(
        [78051120, 2134, 4155550132, 0.1 + 0.2, 0.25, datetime.date(1984, 3, 9), True, 1e15 + 1]
    )
    formats = ["000\\-00\\-0000", "00000", "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "General", "0%"]
    for cell, layout in zip(book.active[1], formats, strict=False):
        cell.number_format = layout
    hidden = book.create_sheet("Staff")
    hidden.sheet_state = "hidden"
    hidden["B900"], hidden["C900"] = "two\nlines", "=1+1"
    hidden["B900"].comment = Comment("Ask Bo", "Cy")
    assert read(saved(book)).text == (
        "[Sheet: Sheet]\n078-05-1120\t02134\t(415) 555-0132\t0.3\t25%\t1984-03-09\tTRUE\t1000000000000001\n"
        "\n[Sheet: Staff]\n\ttwo lines\t=1+1\n\n[Comments]\nB900: Ask Bo\n"
    )


def test_a_mail_gives_its_people_its_body_and_its_own_attachments():
    inner = mail("Zoë asks.", ("bill.pdf", "application/octet-stream", pdf("Total 9")), From="bo@example.org")
    html = "<style>p{}</style><p>Dear <b>Ma</b>ren&nbsp;T,</p><table><tr><td><p>Phone</p></td> <td>7</td></tr></table>"
    attached = [("old.eml", "application/octet-stream", inner), ("call.wav", "audio/wav", WAVE)]
    reading = read(mail(html, *attached, subtype="html", From="Zoë Ångström <z@example.org>", Subject="Hi"))
    assert [line for line in reading.text.splitlines() if line] == [
        *("From: Zoë Ångström <z@example.org>", "Subject: Hi", "Dear Maren T,", "Phone\t7"),
        *(
            "[Attached file: old.eml]",
            "From: bo@example.org",
            "Zoë asks.",
            "[Attached file: bill.pdf]",
            "Total 9",
        ),
        *("[Attached file: call.wav]", "[Something is left out: it is audio or video.]"),
    ]
    assert reading.gaps == [Gap("it is audio or video", matters=True)]


def test_a_forwarded_mail_is_read_and_a_body_only_once():
    inner, outer = EmailMessage(), EmailMessage()
    inner["To"] = "bo@example.org"
    inner.set_content("Grüße", charset="latin-1", cte="base64")
    outer.set_content("See below")
    outer.add_alternative("<p>See below</p>", "html")
    outer.add_attachment(inner)
    assert (
        read(outer.as_bytes(), "message/rfc822").text
        == "See below\n\n[Attached mail]\nTo: bo@example.org\n\nGrüße\n"
    )


@pytest.mark.parametrize(
    ("encoding", "media_type"),
    [
        ("utf-8", ""),
        ("utf-8-sig", "text/csv"),
        ("utf-16", "text/csv"),
        ("cp1252", "text/csv;charset=windows-1252"),
    ],
)
def test_text_is_read_as_it_was_saved(encoding, media_type):
    text = "\nName: Zoë;Total: 1,5\r\nContent: 2\r\n"
    assert read(text.encode(encoding), media_type).text == text


def test_base64_may_be_wrapped_unpadded_or_for_urls():
    data = "Zoë ~~~>>>???".encode()
    spelled = encoded(data).rstrip("=").replace("+", "-").replace("/", "_")
    assert spelled != encoded(data).rstrip("=")
    assert read(f"{spelled[:8]}\r\n{spelled[8:]}").text == data.decode()


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return png()[:12] + header + struct.pack(">I", zlib.crc32(header)) + png()[33:]


def nested_mail(depth):
    return mail("x", ("a.eml", "application/octet-stream", nested_mail(depth - 1))) if depth else b"end"


def word_with(member):
    return with_members(saved(docx.Document()), {"word/document.xml": member})


def many_pages():
    document = pypdfium2.PdfDocument.new()
    for _ in range(limits.MAX_PAGES + 1):
        document.new_page(9, 9)
    return saved(document)


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
UNREADABLE = {
    "locked with a password": lambda: pdf("Secret", encrypt="open sesame"),
    "broken PDF": lambda: pdf("Secret")[:300],
    "no text was found": lambda: pdf(lambda canvas: None, lambda canvas: None),
    "audio or video": lambda: WAVE,
    "empty": lambda: b"",
    "not base64": lambda: "/home/ada/scan.png",
    "nor text in UTF-8": lambda: "Zoë".encode("cp1252"),
    "Office file that is locked": lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "RTF": lambda: rb"{\rtf1 Zo\'eb}",
    "archive": lambda: b"PK\x03\x04rest",
    "it is broken": lambda: word_with(f'<!DOCTYPE d [<!ENTITY e0 "lol">{LAUGHS}]><t>&e10;</t>'.encode()),
    "2,000 pages": many_pages,
    "64,000,000 pixels in one picture": lambda: png_that_claims(9_000, 9_000),
    "64,000,000 pixels": lambda: png_that_claims(90_000, 90_000),
    "bytes when unpacked": lambda: word_with(bytes(limits.MAX_UNPACKED_BYTES)),
    "files inside one another": lambda: nested_mail(limits.MAX_NESTING + 1),
    "300 pictures": lambda: mail(
        "x", *[("a.png", "image/png", png(size=(1, 1)))] * (limits.MAX_PICTURES + 1)
    ),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_what_cannot_be_read_names_its_cause(cause):
    reading = read(UNREADABLE[cause]())
    assert cause in reading.problem and not reading.text


def test_a_document_cannot_pull_in_a_local_file(tmp_path):
    (tmp_path / "private").write_text("private words")
    xml = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]><p><t>a &x;</t></p>'
    assert read(word_with(xml.encode())).problem == "it is broken"


def test_damage_anywhere_gives_text_or_a_cause_that_quotes_nothing():
    book = openpyxl.Workbook()
    book.active.append(["Tolvaas"])
    chance = random.Random(0)
    for whole in (
        pdf(table_by_rows, "Tolvaas"),
        saved(book),
        mail("Tolvaas", ("a.pdf", "a/b", pdf("x")), To="a"),
    ):
        for _ in range(40):
            damaged = io.BytesIO(whole)
            damaged.seek(chance.randrange(8, len(whole)))
            damaged.write(chance.randbytes(3))
            reading = read(damaged.getvalue())
            assert reading.text.encode() or "Tolvaas" not in reading.problem
