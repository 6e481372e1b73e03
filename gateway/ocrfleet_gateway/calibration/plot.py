"""Accuracy against throughput, as an SVG."""

import html
import math
from collections.abc import Callable, Iterator

from ocrfleet_gateway.calibration import findings

WIDTH, HEIGHT = 820, 460
LEFT, TOP, RIGHT, BOTTOM = 64, 48, 560, 400
LABEL_HEIGHT = 17
FONT = 'font-family="sans-serif" font-size="13"'
ROUTE_COLOUR, POLICY_COLOUR = "#1f6f8b", "#c2410c"


def svg(found: findings.Findings) -> str:
    points = [
        (run, run.pages_per_second, run.accuracy)
        for run in (*found.routes, *found.policies)
        if run.pages_per_second and run.accuracy is not None
    ]
    scores = [accuracy for *_, accuracy in points] or [0, 100]
    across = _ticks(0, 1.05 * max((speed for _, speed, _ in points), default=1))
    up = _ticks(max(min(scores) - 1, 0), min(max(scores) + 1, 100))
    x, y = _scale(across, LEFT, RIGHT), _scale(up, BOTTOM, TOP)
    shapes = [
        _text(LEFT, 26, f"Accuracy: {found.accuracy_measure}. Measured on {found.pages} pages."),
        _text((LEFT + RIGHT) / 2, BOTTOM + 42, "Pages a second on one engine", "middle"),
        *(_line(x(tick), TOP, x(tick), BOTTOM) + _text(x(tick), BOTTOM + 18, f"{tick:g}", "middle") for tick in across),
        *(_line(LEFT, y(tick), RIGHT, y(tick)) + _text(LEFT - 8, y(tick) + 4, f"{tick:g}", "end") for tick in up),
        *_marks([(run, x(speed), y(accuracy)) for run, speed, accuracy in points]),
    ]
    height = max(
        HEIGHT, *(round(y(score)) + LABEL_HEIGHT * sum(other <= score for other in scores) for score in scores)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {FONT}>\n'
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _marks(points: list[tuple[findings.Run, float, float]]) -> Iterator[str]:
    """Names stand in a column at the right, since points often coincide."""
    row = -math.inf
    for run, x, y in sorted(points, key=lambda point: point[2]):
        row = max(y, row + LABEL_HEIGHT)
        is_policy = isinstance(run, findings.PolicyRun)
        colour = POLICY_COLOUR if is_policy else ROUTE_COLOUR
        style = f'r="8" fill="none" stroke="{colour}" stroke-width="2"' if is_policy else f'r="4.5" fill="{colour}"'
        yield _line(x, y, RIGHT + 20, row, f'stroke="{colour}" stroke-opacity="0.35" stroke-dasharray="2 3"')
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" {style}/>'
        yield f'<g fill="{colour}">{_text(RIGHT + 24, row + 4, run.name + " (policy)" * is_policy)}</g>'


def _ticks(low: float, high: float) -> list[float]:
    unit = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 6)
    return [round(step * n, 6) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _scale(ticks: list[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0])


def _line(x1: float, y1: float, x2: float, y2: float, style: str = 'stroke="#e2e2e2"') -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" {style}/>'


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{html.escape(words)}</text>'
