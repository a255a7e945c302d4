"""A PDF: its text in reading order, form fields, annotations, scanned pages, pictures and embedded files."""

import ctypes
import hashlib
import io
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from nymgate.core.attachments.fragments import Fragment
from nymgate.core.attachments.layout import arrange
from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import File, Gap, Part, Picture, Unreadable

from .pdf_text import Frame, fragments_of

if TYPE_CHECKING:
    from PIL.Image import Image

_DOTS_PER_POINT = 200 / 72
_MAX_RENDERED_PIXELS = 16_000_000
# Shares of a page's area. A smaller picture is a logo or an icon. A larger one is the page itself.
_SMALLEST_PICTURE = 0.02
_WHOLE_PAGE = 0.6
# On a page that is a picture, less text than this is a stamp. More is what OCR has already read, or lies on a backdrop.
_STAMP_CHARACTERS = 200

# PDFium allows one thread at a time, even on different documents.
_LOCK = threading.RLock()
# What fonts give that do not say which characters they draw.
_garbage = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]").findall
_may_hold_pictures = re.compile(rb"/Image\b").search
_is_telling = re.compile(
    r"(?!(?:text|field|check ?box|untitled)[\W\d_]*$)[^\W\d][\w ,'/()?-]{2,80}", re.I
).fullmatch


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    with _LOCK, closing(_opened(data)) as document:
        budget.pages.spend(len(document))
        pictures: set[bytes] | None = set() if _may_hold_pictures(data) else None
        for index in range(len(document)):
            if len(document) > 1:
                yield f"\n[Page {index + 1}]\n"
            with closing(document[index]) as page:
                yield from _page(document, page, index, pictures, budget)
        for index in range(document.count_attachments()):
            embedded = document.get_attachment(index)
            content = bytes(embedded.get_data())
            budget.unpacked.spend(len(content))
            yield File(content, name=embedded.get_name())


def rendered(data: bytes) -> "Image":
    with _LOCK, closing(_opened(data)) as document:
        page = document[0]
        width, height = page.get_size()
        scale = min(_DOTS_PER_POINT, (_MAX_RENDERED_PIXELS / (width * height)) ** 0.5)
        # Annotations are read as text.
        with closing(page.render(scale, draw_annots=False, may_draw_forms=False)) as bitmap:
            image: Image = bitmap.to_pil().convert("RGB")
            return image


def _opened(data: bytes) -> Any:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("it is locked with a password" if locked else "it is a broken PDF") from None
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        document.close()
        raise Unreadable("it is a dynamic XFA form; print it to a PDF first")
    if document.get_formtype() != raw.FORMTYPE_NONE:
        document.init_forms()
    return document


def _page(document: Any, page: Any, index: int, seen: set[bytes] | None, budget: Budget) -> Iterator[Part]:
    def as_picture(box: tuple[float, ...] | None = None, *, is_scan: bool = False) -> Picture:
        with closing(pdfium.PdfDocument.new()) as single:
            single.import_pages(document, [index])
            if box:
                single[0].set_cropbox(*box)
            single.save(saved := io.BytesIO())
        budget.unpacked.spend(saved.tell())
        return Picture(saved.getvalue(), is_pdf=True, is_scan=is_scan)

    fragments, frame = fragments_of(page)
    printed = "".join(each.text for each in fragments)
    images = list(_images(page)) if seen is not None else []
    is_scan = sum(share for _, _, share in images) > _WHOLE_PAGE and len(printed) < _STAMP_CHARACTERS
    is_garbled = 10 * len(_garbage(printed)) > len(printed)
    # Letters may be drawn as shapes. A shape or two are more likely the backdrop of an empty page.
    shapes = 0 if printed else raw.FPDFPage_CountObjects(page)
    if is_scan or is_garbled or shapes:
        yield as_picture(is_scan=is_scan or is_garbled or shapes > 2)
        fragments, images = [], []
    comments = list(_annotations(document, page, frame, fragments))
    if fragments:
        yield arrange(fragments) + "\n"
    yield from comments
    for image, box, share in images:
        if seen is not None and share >= _SMALLEST_PICTURE and not _holds_its_text(box, fragments, frame):
            digest = hashlib.sha256(image.get_data()).digest()
            if digest not in seen:
                seen.add(digest)
                yield as_picture(box)


def _images(page: Any) -> Iterator[tuple[Any, tuple[float, ...], float]]:
    """Each with its box on the page, and its share of the page's area."""
    width, height = page.get_size()
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        form = image.container
        while form is not None:
            left, bottom, right, top = form.get_matrix().on_rect(left, bottom, right, top)
            form = form.container
        yield image, (left, bottom, right, top), (right - left) * (top - bottom) / (width * height)


def _holds_its_text(box: tuple[float, ...], fragments: list[Fragment], frame: Frame) -> bool:
    area = frame.fragment("", *box)
    inside = (
        len(each.text)
        for each in fragments
        if area.left <= (each.left + each.right) / 2 <= area.right and area.top <= each.top <= area.bottom
    )
    return sum(inside) >= _STAMP_CHARACTERS


def _annotations(document: Any, page: Any, frame: Frame, fragments: list[Fragment]) -> Iterator[Part]:
    """Yields the comments. Form fields join `fragments`, where they stand beside their printed labels."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        contents = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        if text := _field(document, annotation) if kind == raw.FPDF_ANNOT_WIDGET else "":
            raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
            fragments.append(frame.field(text, box.left, box.bottom, box.right, box.top))
        elif kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            yield Gap("it is a file pinned to the page", matters=True)
        elif contents and kind not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK):
            author = _string(raw.FPDFAnnot_GetStringValue, annotation, b"T")
            yield f"Comment by {author}: {contents}\n" if author else f"Comment: {contents}\n"
        raw.FPDFPage_CloseAnnot(annotation)


def _field(document: Any, annotation: Any) -> str:
    form = document.formenv
    if not form:
        # A page that was copied out of a form keeps its fields' values.
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        value = "[x]" if raw.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
    getters = (raw.FPDFAnnot_GetFormFieldAlternateName, raw.FPDFAnnot_GetFormFieldName)
    name = next(filter(_is_telling, (_string(each, form, annotation) for each in getters)), "")
    return f"{name}: {value}" if name and value else value


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())
