"""Small files, made with the libraries that users' programs make them with."""

import base64
import io
import zipfile
from email.message import EmailMessage

from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from nymgate.contract.envelopes import Tenant
from nymgate.core.attachments.model import File
from nymgate.core.attachments.reader import Reader, TaskCache
from nymgate.core.attachments.tasks import ReadFile
from nymgate.core.cache import NoCache

WAVE = b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0"


def read(data, media_type="", name=""):
    return Reader(TaskCache(NoCache(), Tenant())).readings([ReadFile(File(data, media_type, name))])[0]


def saved(document, *arguments, **options):
    document.save(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def drawn(*lines, ink="black", paper="white", size=(460, 0), mode="RGB", points=20):
    image = Image.new(mode, (size[0], size[1] or 16 + 30 * max(len(lines), 1)), paper)
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((12, 10 + 30 * number), line, ink, ImageFont.load_default(points))
    return image


def png(*lines, **options):
    return saved(drawn(*lines, **options), "PNG")


def pdf(*pages, **options):
    """A page is a text, or a function that draws on the canvas."""
    canvas = Canvas(file := io.BytesIO(), invariant=True, **options)
    for page in pages:
        canvas.drawString(72, 750, page) if isinstance(page, str) else page(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def mail(body, *attached, subtype="plain", **headers):
    """Each attachment is its name, its media type and its bytes."""
    message = EmailMessage()
    for name, value in headers.items():
        message[name] = value
    message.set_content(body, subtype)
    for name, media_type, data in attached:
        message.add_attachment(data, *media_type.split("/"), filename=name)
    return message.as_bytes()


def with_members(package, changes):
    """Each change is a function of the member's bytes, or the bytes of a new member."""
    source = zipfile.ZipFile(io.BytesIO(package))
    members = {name: source.read(name) for name in source.namelist()}
    members |= {name: new(members[name]) if callable(new) else new for name, new in changes.items()}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name, data in members.items():
            target.writestr(name, data)
    return file.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def data_url(data, media_type="application/pdf"):
    return f"data:{media_type};base64,{encoded(data)}"


def forms_within_forms(canvas):
    """A few kilobytes that draw a word a billion times."""
    for level in range(10):
        canvas.beginForm(f"f{level}")
        for _ in range(10):
            canvas.doForm(f"f{level - 1}") if level else canvas.drawString(9, 9, "word " * 40)
        canvas.endForm()
    canvas.doForm("f9")
