"""Carries out the pages' plans on the PDF. Runs in a page worker."""

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

import pikepdf
from pikepdf import Name, canvas

from ocrfleet_gateway.export.pdf import font, old_text, scans, typesetting
from ocrfleet_gateway.export.pdf.plan import Plan, describe
from ocrfleet_gateway.pages.source import MEGABYTE, Limits, Source, damaged

# One call uses this much of a worker's time, which leaves the rest for saving, and holds this much of the scans.
TIME_SHARE = 1 / 3
SCAN_BYTES = 256 * MEGABYTE
_NO_ZOOM_NO_ROTATE = 8 | 16
_NOTE_POINTS = 24


def apply(source: Source | None, plans: Sequence[Plan], target: Path, limits: Limits) -> int:
    """Saves the source, or a new PDF, with as many of the plans carried out as fit in one call. Says how many."""
    deadline = time.monotonic() + TIME_SHARE * limits.render_seconds
    done = held = 0
    try:
        with _opened(source) as document:
            glyphless = font.Glyphless(document)
            pages = list(document.pages)
            # Two readers may repair a file differently, and the text would then land on the wrong pages.
            if source and len(pages) != describe(source, limits)[0]:
                raise damaged("PDF")
            for plan in plans:
                page = scans.add_page(document, plan.scan) if plan.scan else pages[plan.index]
                _carry_out(plan, document, page, glyphless)
                done, held = done + 1, held + (plan.scan.path.stat().st_size if plan.scan else 0)
                if time.monotonic() > deadline or held > SCAN_BYTES:
                    break
            glyphless.embed()
            # A locked document stays locked, with the same passwords.
            document.save(target, encryption=document.is_encrypted, fix_metadata_version=False)
    except (pikepdf.PdfError, pikepdf.PasswordError):
        raise damaged("PDF") from None
    return done


def _opened(source: Source | None) -> pikepdf.Pdf:
    if source is None:
        return pikepdf.new()
    with contextlib.suppress(pikepdf.PasswordError):
        return pikepdf.open(source.path)
    return pikepdf.open(source.path, password=source.password or "")


def _carry_out(plan: Plan, document: pikepdf.Pdf, page: pikepdf.Page, glyphless: font.Glyphless) -> None:
    resources = old_text.own_copy(page.obj, "/Resources")
    if plan.removal != "nothing":
        old_text.remove(document, page, painted_too=plan.removal == "all")
    if plan.lines:
        fonts = old_text.own_copy(resources, "/Font")
        name = next(name for number in range(len(fonts.keys()) + 1) if (name := f"/Ocr{number}") not in fonts)
        fonts[name] = glyphless.reference
        # Before the page's own instructions, which may leave any state behind them.
        page.contents_add(_layer(plan, Name(name), glyphless), prepend=True)
    if plan.note:
        _add_note(plan.note, document, page)


def _layer(plan: Plan, name: Name, glyphless: font.Glyphless) -> bytes:
    to_page = pikepdf.Matrix(*plan.to_page)
    layer = canvas.ContentStreamBuilder().push().begin_text().set_text_rendering(old_text.INVISIBLE).build()
    pieces = [layer]
    for line in plan.lines:
        size, stretch, matrix = _placement(line, to_page)
        shown = canvas.ContentStreamBuilder().set_text_font(name, size).set_text_horizontal_scaling(stretch)
        pieces.append(shown.set_text_matrix(matrix).show_text(glyphless.encode(line.text)).build())
    return b"".join([*pieces, canvas.ContentStreamBuilder().end_text().pop().build()])


def _placement(line: typesetting.Line, to_page: pikepdf.Matrix) -> tuple[float, float, pikepdf.Matrix]:
    """The font size, the horizontal scale in per cent, and the text matrix that make a line fill its region."""
    left, top, right, bottom = line.region
    corners = [
        complex(*to_page.transform(each)) for each in ((left, bottom), (left, top), (right, top), (right, bottom))
    ]
    # Clockwise from the corner that is at the bottom left once the line is upright.
    foot, head, _, end = (corners[(number - line.turns) % 4] for number in range(4))
    size, length = abs(head - foot), abs(end - foot)
    along = (end - foot) / length
    origin = foot + (head - foot) * -font.DESCENT / font.EM
    numbers = (along.real, along.imag, -along.imag, along.real, origin.real, origin.imag)
    return size, 100 * length / (size * font.ems(line.text)), pikepdf.Matrix(*(round(each, 4) for each in numbers))


def _add_note(text: str, document: pikepdf.Pdf, page: pikepdf.Page) -> None:
    """A sticky note, which shows in a viewer and leaves the page's own drawing as it was."""
    box = pikepdf.Rectangle(page.cropbox)
    note = pikepdf.Dictionary(
        Type=Name.Annot,
        Subtype=Name.Text,
        Name=Name.Note,
        T="ocrfleet",
        Contents=f"{text} A search may miss its text.",
        Rect=[box.llx, box.ury - _NOTE_POINTS, box.llx + _NOTE_POINTS, box.ury],
        C=[1, 0.3, 0.3],
        F=_NO_ZOOM_NO_ROTATE,
    )
    others = page.obj.get("/Annots")
    page.obj.Annots = pikepdf.Array(
        [*(others if isinstance(others, pikepdf.Array) else ()), document.make_indirect(note)]
    )
