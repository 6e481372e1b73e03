"""What a page needs in order to be read well, whatever the fleet has."""

import dataclasses

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway.pages.facts import PageFacts

# About 7 pt on a letter page at 1540px. The published loss at low resolution is greatest on tiny text.
_LEGIBLE_PRINT_PX = 14


@dataclasses.dataclass(frozen=True)
class Need:
    resolution: Resolution
    strongest_model: bool
    reason: str


ORDINARY = Need(Resolution.PX_1540, strongest_model=False, reason="ordinary print")


def of(facts: PageFacts) -> Need:
    """Accuracy at 1540px is not published, so a page goes that low only when its text layer can check the reading."""
    if facts.handwritten:
        return Need(Resolution.MP_5, strongest_model=True, reason="looks handwritten")
    if facts.defects:
        return Need(Resolution.MP_5, strongest_model=True, reason=f"degraded scan ({', '.join(facts.defects)})")

    checkable = facts.text_layer == "trusted"
    if facts.scanned:
        notes = ["clean scan"]
    else:
        notes = ["born-digital" if checkable else "born-digital, but with no text layer to check the reading"]
    resolutions = list(Resolution)[0 if checkable and not facts.scanned else 1 :]
    resolution = next((r for r in resolutions if _is_legible(facts, r)), Resolution.MP_5)
    if (size := facts.sizing[resolutions[0]].small_print_px) is not None:
        small = resolution is not resolutions[0]
        notes.append(f"small print ({int(size)} px at {resolutions[0]})" if small else f"smallest print {int(size)} px")
    if facts.long_table:
        notes.append("long table")
    return Need(resolution, strongest_model=facts.long_table, reason=", ".join(notes))


def _is_legible(facts: PageFacts, resolution: Resolution) -> bool:
    sizing = facts.sizing[resolution]
    is_all_there_is = sizing.pixels >= facts.sizing[Resolution.MP_5].pixels
    return sizing.small_print_px is None or sizing.small_print_px >= _LEGIBLE_PRINT_PX or is_all_there_is
