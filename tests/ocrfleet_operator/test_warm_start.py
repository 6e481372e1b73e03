"""The command of a pod that has a cache, run with a stand-in for vLLM and a hub on loopback."""

import asyncio
import os
import sys
from pathlib import Path

import pytest
from aiohttp import test_utils, web

from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_operator.manifests import pod
from ocrfleet_operator.settings import Settings

HANGS_UP = None


@pytest.mark.parametrize(
    ("is_cached", "hub_status", "offline"),
    [(True, HANGS_UP, "1"), (True, 503, "1"), (True, 429, "1"), (True, 200, ""), (True, 401, ""), (False, 503, "")],
)
async def test_vllm_is_started_offline_only_when_its_cache_is_warm_and_the_hub_is_away(
    tmp_path, is_cached, hub_status, offline
):
    async def answer(request):
        if hub_status is HANGS_UP:
            request.transport.abort()
        return web.Response(status=hub_status or 200)

    spec = OCRModelSpec(model="LightOnOCR-3-4B", cache={"size": "30Gi"})
    [container] = pod.template("big", spec, Settings(namespace="ocr"))["spec"]["containers"]
    (tmp_path / "vllm").write_text('#!/bin/sh\nprintf "%s\\n" "$HF_HUB_OFFLINE" "$@"\n')
    (tmp_path / "vllm").chmod(0o755)
    if is_cached:
        (tmp_path / "hub/models--lightonai--LightOnOCR-3-4B/snapshots").mkdir(parents=True)
    app = web.Application()
    app.router.add_get("/api/models/lightonai/LightOnOCR-3-4B", answer)

    async with test_utils.TestServer(app) as hub:
        path = f"{tmp_path}{os.pathsep}{Path(sys.executable).parent}"
        environment = {"PATH": path, "HF_HOME": str(tmp_path), "HF_ENDPOINT": str(hub.make_url("/"))}
        command = [*container["command"], *container["args"]]
        process = await asyncio.create_subprocess_exec(*command, env=environment, stdout=asyncio.subprocess.PIPE)
        printed, _ = await process.communicate()

    assert printed.decode().splitlines() == [offline, "serve", *container["args"]]
    assert "$(" not in "".join(container["command"]), "Kubernetes would expand it"
