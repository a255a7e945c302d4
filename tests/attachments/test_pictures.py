import io
import subprocess
import sys

import pytest
from PIL import ExifTags, Image, ImageDraw, PngImagePlugin
from reportlab.lib.utils import ImageReader

from nymgate.core.attachments import misread, tasks
from tests.attachments.files import data_url, drawn, pdf, png, read, saved
from tests.sanitizer.harness import EMAIL, NAME, PLACEHOLDER, Local, chat

LINES = (f"Signed by {NAME} today", f"Mail: {EMAIL}")
TEXT = "\n".join(LINES)
REDACT = '[policy]\nimages = "redact"'


def on_its_side():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, NAME
    return saved(drawn(*LINES).rotate(90, expand=True), "JPEG", exif=exif, comment=NAME, quality=90)


PICTURES = {
    "dark": lambda: png(*LINES, ink="#ccc", paper="#1e1e1e"),
    "light on nothing": lambda: png(*LINES, ink="white", paper=(255, 255, 255, 0), mode="RGBA"),
    "16 bits": lambda: saved(
        drawn(*LINES, mode="L").convert("I").point(lambda v: v * 200 + 999).convert("I;16"), "PNG"
    ),
    "upside down": lambda: saved(drawn(*LINES).rotate(180), "WEBP"),
    "turned": lambda: saved(drawn(*LINES).rotate(270, expand=True), "GIF"),
    "skewed": lambda: saved(drawn(*LINES).rotate(8, Image.BICUBIC, True, fillcolor="white"), "BMP"),
    "turned by its metadata": on_its_side,
    "small in a large picture": lambda: png(*LINES, size=(2400, 1500), points=15),
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_is_read_however_it_comes(name):
    assert read(PICTURES[name]()).text.split() == TEXT.split()


def test_scanned_pages_and_pasted_pictures_are_read_in_their_places():
    def typed(canvas):
        canvas.drawString(10, 100, "Typed")
        canvas.drawImage(ImageReader(drawn("Pasted")), 10, 20, 150, 15)

    def scanned(canvas):
        canvas.drawImage(ImageReader(drawn(*LINES, size=(460, 300))), 0, 0, 180, 120)

    assert [line for line in read(pdf(typed, scanned, pagesize=(180, 120))).text.splitlines() if line] == [
        *("[Page 1]", "Typed", "[Read from a picture]", "Pasted"),
        *("[Page 2]", "[Read from a picture]", *LINES),
    ]


def test_every_page_of_a_fax_is_read():
    fax = saved(drawn("First page"), "TIFF", save_all=True, append_images=[drawn(), drawn("Third page")])
    reading = read(fax)
    assert "First page" in reading.text and "Third page" in reading.text
    assert [gap.matters for gap in reading.gaps] == [False]


def test_a_picture_without_text_is_unreadable():
    image = drawn(paper="skyblue", size=(200, 120))
    ImageDraw.Draw(image).polygon([(0, 120), (90, 30), (200, 120)], "green")
    assert read(saved(image, "JPEG")).problem == "no text was found in it"


def test_without_the_extra_a_picture_names_it(monkeypatch):
    monkeypatch.setattr(tasks, "model_folder", lambda: None)
    assert "needs the ocr extra" in read(png(*LINES)).problem
    assert read(pdf("Typed")).text == "Typed\n"
    empty, scanned = (
        lambda canvas: canvas.rect(0, 0, 9, 9),
        lambda canvas: canvas.drawImage(ImageReader(drawn(*LINES)), 0, 0, 600, 800),
    )
    assert [gap.matters for gap in read(pdf("Typed", empty, scanned)).gaps] == [False, True]


@pytest.mark.parametrize(
    ("text", "suspected"),
    [
        ("Paid 4556 7375 8689 9856 today", "4556 7375 8689 9856"),
        ("Paid 4556 7375 B689 9855 today", "4556 7375 B689 9855"),
        ("DE89 37O4 0044 0532 0130 00.", "DE89 37O4 0044 0532 0130 00"),
        ("O78-05-1120", "O78-05-1120"),
        ("No 4401O514013", "4401O514013"),
        ("Order 44010514013 of 2024-05-01", None),
        ("2021 2022 2023 2024", None),
        ("DISO BIOS SOLD GOLD", None),
        ("0.4556737586899856", None),
    ],
)
def test_a_misread_id_is_suspected_by_its_shape(text, suspected):
    found = {text[each.start : each.end] for each in misread.suspects(text, [1.0] * len(text))}
    assert max(found, key=len, default=None) == suspected


def test_a_long_number_is_suspected_where_ocr_was_unsure():
    assert [each[:3] for each in misread.suspects("No 44010514013", [1.0] * 13 + [0.7])] == [
        (3, 14, "ID_NUMBER")
    ]


def test_an_unsure_zero_in_a_word_is_a_letter():
    text = "DB_PASSW0RD=A0B1 pr0j v0 100"
    assert misread.with_letters(text, [0.8] * len(text)) == "DB_PASSWORD=A0B1 proj v0 100"
    assert misread.with_letters(text, [1.0] * len(text)) == text


def sent_picture(local, picture, media_type="image/png"):
    part = {"type": "image_url", "image_url": {"url": data_url(picture, media_type), "detail": "high"}}
    reply = local.sanitize(chat({"role": "user", "content": [part]}))
    return reply["content"]["messages"][0]["content"][0]


def pixels_of(url):
    return tasks.bytes_of(tasks.File(url.partition(",")[2]))


def test_a_card_with_a_wrong_digit_is_hidden_in_a_picture_and_not_in_text(tmp_path):
    local, text = Local(tmp_path), "Paid with 4556 7375 8689 9856"
    assert local.hide(text) == text
    assert PLACEHOLDER.sub("*", sent_picture(local, png(text))["text"]).endswith("]\nPaid with *")


def with_a_note():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", NAME)
    return saved(drawn(*LINES), "PNG", pnginfo=notes) + NAME.encode()


@pytest.mark.parametrize(("make", "media_type"), [(with_a_note, "image/png"), (on_its_side, "image/jpeg")])
def test_redacting_paints_over_findings_alone_and_drops_metadata(tmp_path, make, media_type):
    part = sent_picture(Local(tmp_path, REDACT), make(), media_type)
    assert (
        part["image_url"]["url"].startswith(f"data:{media_type};") and part["image_url"]["detail"] == "high"
    )
    picture = pixels_of(part["image_url"]["url"])
    image = Image.open(io.BytesIO(picture))
    assert image.size == drawn(*LINES).size
    assert NAME.encode() not in picture and not image.getexif()
    seen = read(picture).text
    assert "Signed by" in seen and "today" in seen and "PERSON" in seen
    assert not any(word in seen.lower() for word in ("maren", "tolvaas", "example"))


def test_redacting_lets_a_picture_without_text_pass_but_nothing_under_its_transparency(tmp_path):
    image = drawn(NAME).convert("RGBA")
    image.putalpha(0)
    part = sent_picture(Local(tmp_path, REDACT), saved(image, "PNG"))
    assert len(Image.open(io.BytesIO(pixels_of(part["image_url"]["url"]))).getcolors()) == 1


def test_where_only_a_picture_fits_the_sanitized_text_is_set_on_a_blank_one(tmp_path):
    def shown(picture):
        output = {"type": "computer_screenshot", "image_url": data_url(picture, "image/png")}
        sent = Local(tmp_path).hide(
            {"model": "m", "input": [{"type": "computer_call_output", "output": output}]}
        )
        assert sent["input"][0]["output"].keys() == output.keys()
        return read(pixels_of(sent["input"][0]["output"]["image_url"]))

    typeset = shown(png(LINES[0], paper="pink"))
    assert typeset.size == drawn(LINES[0]).size
    assert typeset.text.startswith("Signed by <PERSON") and "Tolvaas" not in typeset.text
    assert "withheld" in shown(png()).text


def test_readers_and_models_load_only_when_needed_and_rapidocr_never(tmp_path):
    (tmp_path / "a.png").write_bytes(png("Hello"))
    script = """if True:
        import os, pathlib, sys, nymgate
        os.environ["XDG_STATE_HOME"] = sys.argv[1]
        sanitizer = nymgate.Sanitizer()
        sanitizer.sanitize(b"Ada,36")
        print(sorted({"PIL", "cv2", "openpyxl", "pypdfium2", "rapidocr"} & sys.modules.keys()))
        print(sanitizer.sanitize(pathlib.Path(sys.argv[1], "a.png")).content, "rapidocr" in sys.modules)
    """
    printed = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    )
    assert printed.stdout.splitlines() == ["[]", "Hello False"]
