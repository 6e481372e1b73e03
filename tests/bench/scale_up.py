"""From the start of an upload to the full replica count on the Deployment, on a real cluster.

The model is LightOnOCR-3-0.8B at zero. No node has a GPU, so its pods never start: this times the decision alone.
It uses the test cluster that is up, or else starts one.
"""

import argparse
import os
import statistics
import sys
import time

from tests.cluster import release
from tests.cluster.fixture import host
from tests.support import documents

PAGES = 900
REPLICAS = 5
ROUNDS = 7
GOAL_SECONDS = 3


def time_one_upload(fleet, name, pdf):
    """The seconds until the full count, and the steps in which it was reached."""
    fleet.serve(release.model(name, model="LightOnOCR-3-0.8B", scaling={"maxReplicas": REPLICAS}))
    with fleet.replica_counts(name) as counts:
        assert next(counts) == 0
        with fleet.waiting_request(pdf, model=name) as sent_at:
            steps = {*iter(counts.__next__, REPLICAS), REPLICAS} - {0}
            seconds = time.monotonic() - sent_at
    fleet.kubectl("delete", "ocrmodel", name)
    return seconds, len(steps)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", help="not used: only the number of pages counts")
    parser.parse_args()
    if "CLUSTER_NODE_ADDRESS" not in os.environ:
        ctl = host.HERE.parent / "ctl"
        os.execv(ctl, [ctl, "exec", "--refresh", sys.executable, "-m", __spec__.name])

    pdf = documents.numbered_pdf(PAGES, words=300)
    fleet = release.Release("bench", node_port=30081)
    fleet.create()
    try:
        fleet.deploy("install", {"gateway": {"replicas": 2}}, "--wait", "--timeout=5m")
        seconds, steps = zip(*(time_one_upload(fleet, f"round-{n}", pdf) for n in range(ROUNDS)), strict=True)
    finally:
        fleet.delete()

    print(f"Measured: a PDF of {PAGES} pages, from zero to {REPLICAS} replicas, {ROUNDS} rounds, 2 gateways")
    print(f"  first {seconds[0]:.2f} s, median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")
    verdict = "met" if max(seconds) <= GOAL_SECONDS else "MISSED"
    print(f"  steps: at most {max(steps)}; goal of {GOAL_SECONDS} s: {verdict}")


if __name__ == "__main__":
    main()
