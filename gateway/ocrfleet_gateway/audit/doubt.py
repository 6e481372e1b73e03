"""What the audit can find wrong with a reading."""

import dataclasses
import enum


class Kind(enum.StrEnum):
    loop = enum.auto()
    truncated = enum.auto()
    empty = enum.auto()
    uncovered_ink = enum.auto()
    duplicated = enum.auto()
    broken_table = enum.auto()
    skipped_text = enum.auto()
    invented_text = enum.auto()
    changed_number = enum.auto()
    fabricated_chart = enum.auto()


@dataclasses.dataclass(frozen=True, slots=True)
class Doubt:
    kind: Kind
    message: str
    """A sentence for the page's warnings. It may quote the page, so logs and traces get only `kind`."""
    weight: float
    """How much of the page is affected; 1 is all of it. Of several readings, the lowest sum is the best."""
    segment: int | None = None
    """Index of the segment to flag."""

    @property
    def incomplete(self) -> bool:
        """The reading stops before the end of the page, so it must not be served as the page's text."""
        return self.kind in (Kind.loop, Kind.truncated)

    @property
    def worth_rereading(self) -> bool:
        """False where a true reading can look the same, so that another would be doubted too."""
        return self.kind is not Kind.fabricated_chart
