"""Boxes on a page."""

from typing import NamedTuple

SCALE = 1000


class Box(NamedTuple):
    """A rectangle from the top left corner, 0 to 1000 on each axis."""

    x1: int
    y1: int
    x2: int
    y2: int

    @property
    def area(self) -> int:
        return (self.x2 - self.x1) * (self.y2 - self.y1)

    def shared_area(self, other: "Box") -> int:
        width = min(self.x2, other.x2) - max(self.x1, other.x1)
        height = min(self.y2, other.y2) - max(self.y1, other.y1)
        return max(width, 0) * max(height, 0)

    def iou(self, other: "Box") -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0


WHOLE_PAGE = Box(0, 0, SCALE, SCALE)
