"""`ocrfleet-operator`: puts the parts together and runs them until SIGTERM."""

import asyncio
import logging
import sys

import pydantic
from aiohttp import web

from ocrfleet_crds import kube, telemetry, validation
from ocrfleet_operator import server, watches
from ocrfleet_operator.loop import Loop
from ocrfleet_operator.metrics import Metrics
from ocrfleet_operator.reconcile import Reconciler
from ocrfleet_operator.settings import Settings


def main() -> None:
    try:
        settings = Settings(_cli_parse_args=True)
    except pydantic.ValidationError as error:
        sys.exit(f"ocrfleet-operator: {validation.explain(error.errors())}. See --help.")
    telemetry.log_as_json(settings.log_level)
    # kopf would log a line for every event that it hands over.
    logging.getLogger("kopf.objects").setLevel(logging.WARNING)
    try:
        asyncio.run(run(settings))
    except (kube.ApiError, OSError) as error:
        sys.exit(f"ocrfleet-operator: {error}")


async def run(settings: Settings) -> None:
    with telemetry.start("ocrfleet-operator") as signals:
        async with kube.connect(settings.namespace) as api:
            await _check_installed(api)
            metrics = Metrics(signals.meter)
            reconciler = Reconciler(api, settings, metrics)
            loop = Loop(reconciler, metrics)
            token = settings.operator_token.get_secret_value() if settings.operator_token else None
            runner = web.AppRunner(server.build(reconciler, loop, signals, token=token), access_log=None)
            await runner.setup()
            await web.TCPSite(runner, settings.host, settings.port).start()

            # If either the loop or the watches die, the process ends and Kubernetes starts another.
            async with asyncio.TaskGroup() as tasks:
                passes = tasks.create_task(loop.run())

                async def stop() -> None:
                    passes.cancel()
                    await runner.cleanup()

                await watches.run(loop, settings.namespace, on_exit=stop)
                passes.cancel()


async def _check_installed(api: kube.Api) -> None:
    """With discovery off, kopf would wait in silence for a kind that does not exist."""
    try:
        await api.list(kube.OCR_MODEL)
    except kube.ApiError as error:
        if error.status == 404:
            raise kube.ApiError(
                "The OCRModel CRD is not installed: run `kubectl apply --server-side -f crds/`."
            ) from error
        raise
