"""Simulated: ocrfleet's autoscaler beside the rules of KEDA with an HPA, and of KubeAI.

Each scaler runs at its defaults, and tuned. Tuning is done on each trace with hindsight: of a grid of settings, the
one with the shortest wait among those that use no more GPU-hours than ocrfleet at its defaults.
"""

import argparse
import itertools

from tests.bench import autoscaling_model as model

_TARGETS = (16, 32, 64, 128, 256)


def _grid(**choices):
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


SCALERS = {
    "ocrfleet": (
        model.Ocrfleet,
        _grid(target_wait=("10s", "30s", "60s"), scale_down_delay=("10s", "30s", "5m"), idle_timeout=("1m", "5m")),
    ),
    "KEDA + HPA": (
        model.Keda,
        _grid(
            signal=["pages"],
            scrape=[1],
            poll=[1],
            step_limit=[False],
            target=_TARGETS,
            window=(15, 60, 150, 300),
            cooldown=(60, 300),
        ),
    ),
    "KubeAI": (model.KubeAI, _grid(tick=[2], target=_TARGETS, window=(10, 60, 180, 600), delay=(30, 300))),
}


def compare(arrivals):
    """Yield a name, an outcome and the tuned settings for each row. ocrfleet at its defaults comes first."""
    ours = model.simulate(model.Ocrfleet(), arrivals)
    for name, (scaler, grid) in SCALERS.items():
        default = ours if scaler is model.Ocrfleet else model.simulate(scaler(), arrivals)
        yield name, default, {}
        tried = [(default, {}), *((model.simulate(scaler(**options), arrivals), options) for options in grid)]
        best, options = min(
            tried, key=lambda each: (max(each[0].gpu_hours, ours.gpu_hours), each[0].p95_wait, each[0].gpu_hours)
        )
        varied = {key: value for key, value in options.items() if any(other[key] != value for other in grid)}
        yield f"{name}, tuned", best, varied


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2026, help="the autoscaler's constants were chosen on seeds 1 to 3")
    parser.add_argument("--corpus", help="not used: the traces are generated")
    seed = parser.parse_args().seed
    print(f"Simulated: {model.COLD_START_SECONDS} s cold start, at most {model.MAX_REPLICAS} pods, seed {seed}.")
    print("The ratios are ocrfleet's defaults over the row: below 1, ocrfleet is ahead.")
    for trace, arrivals in model.traces(seed).items():
        print(f"\n{f'{trace}: {sum(arrivals)} pages':28}p95 wait  GPU-hours  starts  wait ratio  GPU ratio")
        rows = list(compare(arrivals))
        ours = rows[0][1]
        for name, outcome, options in rows:
            print(
                f"{name:28}{outcome.p95_wait:6.0f} s{outcome.gpu_hours:11.2f}{outcome.starts:8}"
                f"{ours.p95_wait / max(outcome.p95_wait, 1):12.2f}{ours.gpu_hours / outcome.gpu_hours:11.2f}",
                *(f" {key}={value}" for key, value in options.items()),
            )


if __name__ == "__main__":
    main()
