"""What a calibration found, as written to calibration.json, and the verdict that follows from it."""

from typing import Literal

import pydantic

from ocrfleet_crds import catalog

GOAL_POLICY = "balanced"
GOAL_SPEED_UP = 2.0
GOAL_POINTS = 1.0
"""The goal: twice the best route's throughput, within this many points of its accuracy."""


class _Part(pydantic.BaseModel, use_attribute_docstrings=True):
    pass


class Level(_Part):
    in_flight: int
    pages_per_second: float
    """Both for one engine."""
    median_seconds: float


class Run(_Part):
    """The sample, read by one route or one policy."""

    name: str
    pages_per_second: float | None = None
    """For one engine. A policy's follows from the measured cost of each page on each route that it took."""
    accuracy: float | None = None
    text_agreement: float | None = None
    box_score: float | None = None
    check_scores: dict[str, float] = {}
    failed_pages: int = 0
    warned_pages: int = 0


class RouteRun(Run):
    pool: str
    model: str
    resolution: catalog.Resolution
    levels: list[Level]
    in_flight: int
    """The fewest pages in flight that saturate an engine."""
    at_ceiling: bool
    """Throughput was still rising at the most pages that the fleet lets in."""

    @property
    def latency_seconds(self) -> float:
        return self.levels[0].median_seconds


class PolicyRun(Run):
    routes: dict[str, int]
    """Pages by the route whose reading was kept."""
    escalated_pages: int


class Findings(_Part):
    version: Literal[1] = 1
    pages: int
    checks: int
    """How many olmOCR-bench checks accuracy comes from. With none, it is text agreement with `reference`."""
    reference: str
    """The best route: the strongest model at its highest resolution."""
    routes: list[RouteRun] = []
    policies: list[PolicyRun] = []
    notes: list[str] = []
    failures: list[str] = []
    """Routes and policies that could not be measured, and why."""

    @property
    def accuracy_measure(self) -> str:
        return f"olmOCR-bench score on {self.checks} checks" if self.checks else f"text agreement with {self.reference}"

    def verdict(self) -> str | None:
        best = next((run for run in self.routes if run.name == self.reference), None)
        policy = next((run for run in self.policies if run.name == GOAL_POLICY), None)
        if not (best and best.pages_per_second and policy and policy.pages_per_second):
            return None
        if best.accuracy is None or policy.accuracy is None:
            return None
        speed_up, points = policy.pages_per_second / best.pages_per_second, policy.accuracy - best.accuracy
        outcome = "met" if speed_up >= GOAL_SPEED_UP and points >= -GOAL_POINTS else "not met"
        return (
            f"{policy.name} has {speed_up:.2f} times the throughput of {best.name}, at {points:+.1f} points of "
            f"accuracy. The goal ({GOAL_SPEED_UP:g} times, within {GOAL_POINTS:g} point) is {outcome}."
        )
