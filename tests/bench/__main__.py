"""Runs the benchmarks, each in a process of its own: python -m tests.bench [--corpus DIR] [NAME ...]"""

import argparse
import subprocess
import sys

NAMES = ("gateway", "pages", "routing", "queueing", "audit", "exports", "telemetry", "jobs", "autoscaling", "scale_up")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--corpus", help="a folder of real documents; without one, generated documents are used")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
arguments = parser.parse_args()
failed = []
for name in arguments.names or NAMES:
    print(f"\n== {name}", flush=True)
    corpus = ["--corpus", arguments.corpus] if arguments.corpus else []
    if subprocess.run([sys.executable, "-m", f"tests.bench.{name}", *corpus]).returncode:
        failed.append(name)
sys.exit(f"\nDid not finish: {', '.join(failed)}" if failed else 0)
