"""Probes. Both answer with no engine and no database: a gateway that left its Service could wake nothing."""

from typing import Literal

import fastapi
import pydantic

router = fastapi.APIRouter(tags=["Probes"])


class Health(pydantic.BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def alive() -> Health:
    return Health()


@router.get("/readyz")
async def ready() -> Health:
    return Health()
