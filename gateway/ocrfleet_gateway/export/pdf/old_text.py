"""Takes an old OCR layer out of a page, and nothing that is seen."""

import decimal
from collections.abc import Iterator

import pikepdf
from pikepdf import ContentStreamInstruction, Name, Operator

INVISIBLE = 3
"""The text rendering mode that paints nothing. Higher modes clip what is painted after them."""

_SHOWS = {"Tj", "TJ", "'", '"'}
_MOVES = {"BT", "ET", "Td", "TD", "Tm", "T*", "'", '"'}
_DEEPEST_FORM = 12

_Instruction = ContentStreamInstruction | pikepdf.ContentStreamInlineImage


def remove(document: pikepdf.Pdf, page: pikepdf.Page, *, painted_too: bool) -> None:
    """`painted_too` is for a page on which no text is seen, because a picture covers it or it is transparent.

    The page must have resources of its own. Forms may be shared with other pages, so they are copied.
    """
    if contents := _Remover(document, painted_too).filtered(page.obj, page.obj.Resources, mode=0, depth=0):
        page.obj.Contents = document.make_stream(contents)


def own_copy(holder: pikepdf.Object, key: str) -> pikepdf.Object:
    """Gives the holder a dictionary under this key that it shares with nothing else."""
    shared = holder.get(key)
    holder[key] = pikepdf.Dictionary(dict(shared.items()) if isinstance(shared, pikepdf.Dictionary) else {})
    return holder[key]


class _Remover:
    def __init__(self, document: pikepdf.Pdf, painted_too: bool):
        self._document = document
        self._removed_modes = range(INVISIBLE + 1) if painted_too else [INVISIBLE]
        self._seen: set[tuple[int, int]] = set()

    def filtered(self, owner: pikepdf.Object, resources: pikepdf.Object, mode: int, depth: int) -> bytes | None:
        """The owner's instructions without the text; None if neither it nor its forms had any."""
        instructions = pikepdf.parse_content_stream(owner)
        unwanted: set[int] = set()
        since_move: list[int] = []
        modes, changed = [mode], False
        for number, instruction in enumerate(instructions):
            operator, operands = str(instruction.operator), instruction.operands
            if operator in _MOVES:
                since_move = []
            if operator in _SHOWS and modes[-1] in self._removed_modes:
                unwanted.add(number)
                since_move.append(number)
            elif operator in _SHOWS:
                # Text that is seen starts where the text before it ended, so that must stay.
                unwanted.difference_update(since_move)
                since_move = []
            elif operator == "Do" and operands and depth < _DEEPEST_FORM:
                changed |= self._filter_form(resources, str(operands[0]), modes[-1], depth + 1)
            else:
                _follow_mode(modes, operator, list(operands))
        if not unwanted and not changed:
            return None
        kept: list[_Instruction] = []
        for number, instruction in enumerate(instructions):
            kept += _side_effects(instruction) if number in unwanted else [instruction]
        return pikepdf.unparse_content_stream(kept) + b"\n"

    def _filter_form(self, resources: pikepdf.Object, name: str, mode: int, depth: int) -> bool:
        forms = resources.get("/XObject")
        form = forms.get(name) if isinstance(forms, pikepdf.Dictionary) else None
        if not isinstance(form, pikepdf.Stream) or form.get("/Subtype") != Name.Form or form.objgen in self._seen:
            return False
        self._seen.add(form.objgen)
        copy = self._document.make_stream(b"")
        for key in form.keys() - {"/Length", "/Filter", "/DecodeParms"}:
            copy[key] = form[key]
        inner = own_copy(copy, "/Resources") if "/Resources" in copy else resources
        contents = self.filtered(form, inner, mode, depth)
        if contents:
            copy.write(contents)
            own_copy(resources, "/XObject")[name] = copy
            self._seen.add(copy.objgen)
        return bool(contents)


def _follow_mode(modes: list[int], operator: str, operands: list[object]) -> None:
    if operator == "q":
        modes.append(modes[-1])
    elif operator == "Q" and len(modes) > 1:
        modes.pop()
    elif operator == "Tr" and operands and isinstance(operands[0], int | decimal.Decimal):
        modes[-1] = int(operands[0])


def _side_effects(show: _Instruction) -> Iterator[ContentStreamInstruction]:
    """What an instruction that shows text does besides."""
    if str(show.operator) == '"':
        for operand, operator in zip(show.operands, ("Tw", "Tc"), strict=False):
            yield ContentStreamInstruction([operand], Operator(operator))
    if str(show.operator) in ("'", '"'):
        yield ContentStreamInstruction([], Operator("T*"))
