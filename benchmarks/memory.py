"""The estimate of a feed study's memory beside its real peak, each study in a process of its own."""

import json
import resource
import subprocess
import sys

import psutil

import workbench as wb
from workbench.worlds.feed.footprint import bytes_needed

BUSY = {"model.openness": 1, "environment.visiting": 1, "environment.posting": 1, "environment.feed_size": 10}
SHARES = {"simulator.record": "shares", "simulator.steps": 5, "scenario.agents": 300_000}
CASES = {
    "20,000 agents": {"scenario.agents": 20_000},
    "busy": {"scenario.agents": 10_000, **BUSY},
    "20,000 bots": {
        "scenario.interventions": [{"kind": "bots", "count": 20_000, "opinion": 7}],
        "simulator.steps": 100,
    },
    "8 replicates": {"scenario.agents": 3000, "simulator.replicates": 8},
    "300 steps": {"scenario.agents": 2000, "simulator.steps": 300},
    "long memory": {"scenario.agents": 10_000, "environment.memory": 10, "model.openness": 1},
    "opinions only": {"scenario.agents": 100_000, "simulator.record": "opinions"},
    "shares only": SHARES,
    "60 follows": SHARES | {"scenario.agents": 100_000, "environment.follows": 60},
    "feeds of 20": SHARES | {"environment.feed_size": 20, "environment.recommended": 20, "simulator.steps": 2},
    "all follow all": {"scenario.agents": 2000, "environment.network": "complete", "simulator.steps": 3},
}


def measure(preset, overrides):
    study = wb.study(preset, {"model.mind": "coded", "simulator.steps": 30} | overrides)
    wb.simulate(study.replace({"scenario.agents": 50, "simulator.steps": 2, "scenario.interventions": []}))
    before = psutil.Process().memory_info().rss
    wb.simulate(study)
    used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before  # Linux counts it in KiB.
    print(f"{bytes_needed(study) / 1e6:6.0f} MB estimated, {used / 1e6:6.0f} used: {bytes_needed(study) / used:.2f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1], json.loads(sys.argv[2]))
    else:
        square = [("public-square", "public-square", {"scenario.agents": 20_000, "simulator.record": "everything"})]
        for name, preset, overrides in [(name, "echo-chamber", each) for name, each in CASES.items()] + square:
            print(f"{name:<16}", end="", flush=True)
            subprocess.run([sys.executable, __file__, preset, json.dumps(overrides)], check=True)
