"""The model catalog: what each model accepts, how it is served and what its authors published."""

import enum
from importlib import resources

import pydantic
import yaml

EMBEDDED = "embedded"
ACCURACY_BENCHMARK = "olmOCR-bench"


class Resolution(enum.StrEnum):
    """How large a page is drawn, smallest first: by its longest edge, or at 400 DPI capped at 5 megapixels."""

    PX_1540 = "1540px"
    PX_2048 = "2048px"
    MP_5 = "5mp"

    @property
    def rank(self) -> int:
        return list(Resolution).index(self)


class Mode(enum.StrEnum):
    GROUNDING = "grounding"
    PLAIN = "plain"


class Sampling(pydantic.BaseModel, frozen=True, extra="forbid"):
    temperature: float
    top_p: float
    max_tokens: int


class Model(pydantic.BaseModel, frozen=True, extra="forbid"):
    name: str
    parameters_billions: float
    repository: str | None = None
    revision: str | None = None
    weights_gb: float | None = None

    unit: int
    """Image sides that are multiples of this reach the model without a second resize."""
    modes: tuple[Mode, ...]
    resolutions: tuple[Resolution, ...]
    latin_only: bool = False
    """The vocabulary was pruned to English and French."""
    context: int | None = None
    """Tokens; None leaves it to the checkpoint."""
    sampling: Sampling

    image: str | None = None
    """The vLLM image that is known to load it."""
    arguments: tuple[str, ...] = ()
    """What `vllm serve` needs for this model."""
    max_in_flight: int
    """Pages that one engine is given at once, unless its `OCRModel` says otherwise."""

    pages_per_second: dict[Resolution, float] = {}
    """Published peak throughput on one H100."""
    lone_page_seconds: float | None = None
    """Published latency of one page on an idle H100."""
    scores: dict[str, dict[str, float]] = {}
    """Published scores, by benchmark and category. They hold at `scored_at` only."""
    scored_at: Resolution | None = None

    @property
    def is_embedded(self) -> bool:
        return self.name == EMBEDDED


def _load() -> dict[str, Model]:
    document = yaml.safe_load(resources.files(__package__).joinpath("catalog.yaml").read_bytes())
    return {entry["name"]: Model.model_validate(entry) for entry in document["models"]}


MODELS = _load()


def find(name: str) -> Model | None:
    """Look a model up as people write it: in any case, with or without its hub organisation or folder."""
    wanted = name.rstrip("/").rpartition("/")[2].casefold()
    return next((model for model in MODELS.values() if model.name.casefold() == wanted), None)
