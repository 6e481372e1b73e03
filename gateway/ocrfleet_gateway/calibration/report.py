"""The findings as Markdown, for the terminal and for report.md."""

from collections.abc import Sequence

from ocrfleet_gateway.calibration import findings


def markdown(found: findings.Findings) -> str:
    parts = [
        f"Measured on {found.pages} pages. Speeds are for one engine. Accuracy is {found.accuracy_measure}; "
        f"text and boxes are agreement with {found.reference}.",
        _table(
            ["Route", "Pages/s", "Accuracy", "Text", "Boxes", "Failed", "Latency", "Cap"],
            [
                [*_cells(run), f"{run.latency_seconds:.2f} s", f"{run.in_flight}{'+' * run.at_ceiling}"]
                for run in found.routes
            ],
        ),
    ]
    if found.policies:
        parts.append(
            _table(
                ["Policy", "Pages/s", "Accuracy", "Text", "Boxes", "Failed", "Escalated"],
                [[*_cells(run), str(run.escalated_pages)] for run in found.policies],
            )
        )
    levels = sorted({level.in_flight for run in found.routes for level in run.levels})
    parts.append(
        _table(["Pages/s, by pages in flight", *map(str, levels)], [_sweep(run, levels) for run in found.routes])
    )
    remarks = [
        *(
            f"{run.name} used {', '.join(f'{route} for {n}' for route, n in run.routes.items())}."
            for run in found.policies
        ),
        *found.notes,
        *found.failures,
    ]
    if any(run.at_ceiling for run in found.routes):
        remarks.append("A cap with + is the fleet's present limit; raise maxInFlight and run again to look past it.")
    parts += ["\n".join(f"- {remark}" for remark in remarks), found.verdict() or ""]
    return "\n\n".join(filter(None, parts)) + "\n"


def _cells(run: findings.Run) -> list[str]:
    scores = (_figure(score, ".1f") for score in (run.accuracy, run.text_agreement, run.box_score))
    return [run.name, _figure(run.pages_per_second, ".2f"), *scores, str(run.failed_pages)]


def _sweep(run: findings.RouteRun, levels: Sequence[int]) -> list[str]:
    rates = {level.in_flight: level.pages_per_second for level in run.levels}
    return [run.name, *(_figure(rates.get(level), ".2f") for level in levels)]


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal as when rendered."""
    widths = [max(2, *(len(row[column]) for row in (head, *rows))) for column in range(len(head))]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in (head, rule, *rows)
    )
