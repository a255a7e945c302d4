"""Makes files of a sample, in layouts, fonts and themes that a seed picks. Chromium sets the type."""

import html
import io
import random
import re
import subprocess
from email.message import EmailMessage

import docx
import numpy as np
import openpyxl
import pptx
import pypdfium2
from PIL import Image, ImageFilter
from playwright.sync_api import Browser

from .samples import Sample

_FONTS = ("DejaVu Sans", "Liberation Serif", "Liberation Sans", "Open Sans", "Noto Serif", "Liberation Mono")
_JAPANESE_FONT = "Noto Sans CJK JP"
_THEMES = (("#fff", "#111"), ("#1e1e1e", "#d4d4d4"), ("#f6f3ea", "#555"), ("#002b36", "#93a1a1"))
_PROSE_LAYOUTS = (
    "main { max-width: 46em }",
    "main { max-width: 52em; columns: 2; column-gap: 2.5em }",
    "main { max-width: 36em; text-align: justify }",
    "p { max-width: 30em; padding: .6em 1em; border-radius: 1em; background: #8883 }"
    "p:nth-child(even) { margin-left: 9em }",
)
_TABLE_LAYOUTS = (
    "td { border: 1px solid #888 }",
    "tr:nth-child(even) { background: #8882 }",
    "",
    "table { max-width: 52em } td { white-space: normal; border: 1px solid #888 }",
)
SCAN_DPI = 200
_SIDES = ("top", "right", "bottom", "left")


def missing_fonts() -> set[str]:
    """Chromium would use another in their place, and say nothing."""
    listed = subprocess.run(["fc-list", ":", "family"], capture_output=True, text=True, check=True).stdout
    return {*_FONTS, _JAPANESE_FONT} - set(re.split("[,\n]", listed))


def markup(sample: Sample) -> str:
    text = html.escape(sample.text)
    if sample.shape == "prose":
        return "".join(f"<p>{each}</p>".replace("\n", "<br>") for each in text.split("\n\n"))
    rows = ("".join(f"<td>{cell}</td>" for cell in line.split("\t")) for line in text.split("\n"))
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _page(sample: Sample, chance: random.Random, pixels: int, theme: tuple[str, str]) -> str:
    layout = chance.choice(_PROSE_LAYOUTS if sample.shape == "prose" else _TABLE_LAYOUTS)
    return f"""<meta charset=utf-8><style>
        body {{ margin: 2em; font: {pixels}px/{chance.choice((1.25, 1.5))} "{chance.choice(_FONTS)}",
                "{_JAPANESE_FONT}"; background: {theme[0]}; color: {theme[1]} }}
        table {{ border-collapse: collapse; font: inherit }} td {{ padding: .3em .8em; white-space: nowrap }}
        p {{ margin: 0 0 1.3em }} {layout}</style><main>{markup(sample)}</main>"""


def screenshot(browser: Browser, sample: Sample, chance: random.Random) -> bytes:
    window = {"width": 1280, "height": 800}
    with browser.new_context(viewport=window, device_scale_factor=chance.choice((1, 1, 2))) as context:
        page = context.new_page()
        page.set_content(_page(sample, chance, chance.choice((12, 13, 14, 16)), chance.choice(_THEMES)))
        return page.screenshot(full_page=True)


def pdf(browser: Browser, sample: Sample, chance: random.Random) -> bytes:
    with browser.new_page() as page:
        page.set_content(_page(sample, chance, chance.choice((12, 13, 15)), _THEMES[0]))
        return page.pdf(format="A4", landscape=sample.shape == "table")


def long_pdf(browser: Browser, sample: Sample, pages: int) -> bytes:
    with browser.new_page() as page:
        page.set_content(f"<meta charset=utf-8><body style='font: 15px/1.3 serif'>{markup(sample)}")
        return page.pdf(format="A4", page_ranges=f"1-{pages}", margin=dict.fromkeys(_SIDES, "2cm"))


def scan(document: bytes, chance: random.Random) -> bytes:
    """Grey, a little skewed, blurred and noisy, as JPEG inside a PDF."""
    pages = []
    for page in pypdfium2.PdfDocument(document):
        image = page.render(SCAN_DPI / 72, grayscale=True).to_pil()
        image = image.rotate(chance.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
        grey = np.asarray(image.filter(ImageFilter.GaussianBlur(0.7))) * 0.85 + 25
        noise = np.random.default_rng(chance.getrandbits(32)).normal(0, 6, grey.shape)
        pages.append(Image.fromarray((grey + noise).clip(0, 255).astype(np.uint8)))
    saved = io.BytesIO()
    pages[0].save(saved, "PDF", resolution=SCAN_DPI, quality=60, save_all=True, append_images=pages[1:])
    return saved.getvalue()


def word(sample: Sample) -> bytes:
    document = docx.Document()
    rows = _rows(sample)
    if sample.shape == "prose":
        for (line,) in rows:
            document.add_paragraph(line)
    else:
        _fill(document.add_table(len(rows), len(rows[0])), rows)
    return _saved(document)


def slides(sample: Sample) -> bytes:
    deck = pptx.Presentation()
    shapes, rows, box = (
        deck.slides.add_slide(deck.slide_layouts[6]).shapes,
        _rows(sample),
        (0, 0, 10**7, 10**7),
    )
    if sample.shape == "prose":
        shapes.add_textbox(*box).text_frame.text = sample.text
    else:
        _fill(shapes.add_table(len(rows), len(rows[0]), *box).table, rows)
    return _saved(deck)


def workbook(sample: Sample) -> bytes:
    book = openpyxl.Workbook()
    for row in _rows(sample):
        book.active.append(row)
    return _saved(book)


def mail(sample: Sample) -> bytes:
    message = EmailMessage()
    message["Subject"] = "Details"
    message.set_content(markup(sample), "html", cte="quoted-printable")
    return message.as_bytes()


def _rows(sample: Sample) -> list[list[str]]:
    return [line.split("\t") for line in sample.text.split("\n")]


def _fill(table, rows: list[list[str]]) -> None:
    for down, row in enumerate(rows):
        for across, text in enumerate(row):
            table.cell(down, across).text = text


def _saved(document) -> bytes:
    document.save(saved := io.BytesIO())
    return saved.getvalue()
