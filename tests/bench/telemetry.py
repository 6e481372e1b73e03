"""What telemetry costs: CPU for each page, against the same gateway with the OpenTelemetry SDK switched off."""

import argparse
import contextlib
import statistics

import psutil

from tests.support import marked, service
from tests.support.programs import Gateway
from tests.support.scripted_engine import ScriptedEngine

PAGES, ROUNDS = 50, 5


def cpu_seconds(gateway):
    """Of the gateway's own process, and of its page workers."""
    process = psutil.Process(gateway.process.pid)
    return sum(process.cpu_times()[:2]), sum(sum(child.cpu_times()[:2]) for child in process.children(recursive=True))


def milliseconds_a_page(gateway, pdf):
    before = cpu_seconds(gateway)
    gateway.read(pdf, cache=False).raise_for_status()
    return [1000 * (after - earlier) / PAGES for earlier, after in zip(before, cpu_seconds(gateway), strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", help="Not used: the cost does not depend on the page.")
    parser.parse_args()
    pdf = marked.pdf(range(1, PAGES + 1))
    with ScriptedEngine(keep_calls=False) as engine, service.Site() as receiver, contextlib.ExitStack() as stack:
        receiver.pages = {"/v1/traces": b"", "/v1/metrics": b""}
        exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
        setups = {
            "SDK off": {"OTEL_SDK_DISABLED": "true"},
            "default": {},
            # Sent at once, so that each round pays for its own spans.
            "every span exported": exporting | {"OTEL_BSP_SCHEDULE_DELAY": "500"},
        }
        options = ("--backend", engine.url, "--render-workers", 1, "--no-job-worker")
        gateways = {name: stack.enter_context(Gateway(*options, env=env)) for name, env in setups.items()}
        rounds = [{name: milliseconds_a_page(each, pdf) for name, each in gateways.items()} for _ in range(ROUNDS + 1)]

    def median(name, process):
        return statistics.median(each[name][process] for each in rounds[1:])

    baseline = median("SDK off", 0) + median("SDK off", 1)
    print(f"Measured: CPU for each generated page, with a scripted engine; median of {ROUNDS} rounds of {PAGES} pages")
    print(f"{'':22}{'gateway ms':>12}{'workers ms':>12}{'added':>8}")
    for name in setups:
        added = (median(name, 0) - median("SDK off", 0)) / baseline
        print(f"{name:22}{median(name, 0):12.1f}{median(name, 1):12.1f}{added:8.1%}")


if __name__ == "__main__":
    main()
