"""A font that spells any script and draws nothing, so that a text layer needs no font of the system's.

Each character that a document uses gets a code, a width and a Unicode mapping. All codes share one glyph.
"""

import functools
import io
import unicodedata

import pikepdf
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pikepdf import Name

EM = 1000
ASCENT, DESCENT = 800, -200

_NAME = "OcrfleetGlyphless"
_NARROWEST = 280
_LAST_CODE = 0xFFFF
_MAPPINGS_PER_SECTION = 100  # The format's limit.
_SYMBOLIC = 4
_TO_UNICODE = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{sections}
endcmap CMapName currentdict /CMap defineresource pop end end
"""


@functools.lru_cache(maxsize=8192)
def width(character: str) -> int:
    """About what it has in an ordinary typeface, so that the words of a line fall on the printed ones."""
    if unicodedata.east_asian_width(character) in "WF":
        return EM
    if character in " iljtfrI.,;:!'’()[]-/|" or unicodedata.combining(character):
        return _NARROWEST + 20 * character.isalpha()
    if character in "mwMW%@—":
        return 820
    return 680 if character.isupper() else 530


def ems(text: str) -> float:
    return sum(map(width, text)) / EM


class Glyphless:
    """Pages may refer to `reference` at once. `embed` completes it, when all their text has been encoded."""

    def __init__(self, pdf: pikepdf.Pdf):
        self._pdf = pdf
        self._codes: dict[str, bytes] = {}
        self.reference = pdf.make_indirect(
            pikepdf.Dictionary(
                Type=Name.Font, Subtype=Name.Type0, BaseFont=Name(f"/{_NAME}"), Encoding=Name("/Identity-H")
            )
        )

    def encode(self, text: str) -> bytes:
        for character in sorted(set(text) - self._codes.keys())[: _LAST_CODE - len(self._codes)]:
            self._codes[character] = (len(self._codes) + 1).to_bytes(2)
        return b"".join([self._codes.get(character, b"") for character in text])

    def embed(self) -> None:
        pdf = self._pdf
        descriptor = pikepdf.Dictionary(
            Type=Name.FontDescriptor,
            FontName=self.reference.BaseFont,
            Flags=_SYMBOLIC,
            FontBBox=[0, DESCENT, EM, ASCENT],
            ItalicAngle=0,
            Ascent=ASCENT,
            Descent=DESCENT,
            CapHeight=ASCENT,
            StemV=80,
            FontFile2=pdf.make_stream(_program(), Length1=len(_program())),
        )
        glyphs = pikepdf.Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=self.reference.BaseFont,
            CIDSystemInfo=pikepdf.Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=pdf.make_indirect(descriptor),
            CIDToGIDMap=pdf.make_stream(b"\0\0" + b"\0\1" * len(self._codes)),
            W=[1, [width(character) for character in self._codes]],
        )
        self.reference.DescendantFonts = pikepdf.Array([pdf.make_indirect(glyphs)])
        self.reference.ToUnicode = pdf.make_stream(self._to_unicode())

    def _to_unicode(self) -> bytes:
        pairs = [f"<{code.hex()}> <{character.encode('utf-16-be').hex()}>" for character, code in self._codes.items()]
        lines: list[str] = []
        for start in range(0, len(pairs), _MAPPINGS_PER_SECTION):
            section = pairs[start : start + _MAPPINGS_PER_SECTION]
            lines += (f"{len(section)} beginbfchar", *section, "endbfchar")
        return _TO_UNICODE.format(sections="\n".join(lines)).encode()


@functools.cache
def _program() -> bytes:
    # A diagonal has no area to paint, and yet gives the glyph a box. pdfium skips text that has none.
    pen = TTGlyphPen(None)
    pen.moveTo((0, DESCENT))
    pen.lineTo((_NARROWEST, ASCENT))
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "blank": pen.glyph()}
    builder = FontBuilder(EM, isTTF=True)
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (EM // 2, 0)))
    builder.setupHorizontalHeader(ascent=ASCENT, descent=DESCENT)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular", "psName": _NAME})
    builder.setupPost()
    file = io.BytesIO()
    builder.save(file)
    return file.getvalue()
