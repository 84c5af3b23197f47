"""A long run, from the folder tests: python -m simulation threads --seeds 100 --steps 100"""

import argparse
import collections
import functools
import shutil
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from simulation.engine import Simulation
from simulation.handover import HandoverSimulation

# In the repo, git does the merging, and there is the most to go wrong.
ROTATION = ("in-repo", "side", "in-repo", "home")
SIMULATIONS = {"threads": Simulation, "handover": HandoverSimulation}


def run_seed(seed, steps, setup, simulation):
    root, setup = tempfile.mkdtemp(prefix=f"hyphae-seed-{seed}-"), setup or ROTATION[seed % len(ROTATION)]
    try:
        totals = SIMULATIONS[simulation](root, seed, setup).run(steps)
    except Exception as error:
        Path(root, "failure.txt").write_text(traceback.format_exc())
        print(f"seed {seed}, {setup}: FAILED, see {root}/failure.txt\n  {str(error)[:500]}", flush=True)
        return collections.Counter({"failed seeds": 1})
    shutil.rmtree(root)
    print(f"seed {seed}, {setup}: ok", flush=True)
    return totals + collections.Counter({f"seeds {setup}": 1})


def main():
    parser = argparse.ArgumentParser(description="Drive real clones through random steps, and check the result.")
    parser.add_argument("simulation", choices=SIMULATIONS, help="what travels: threads and knowledge, or code")
    parser.add_argument("--seeds", type=int, default=100, help="how many runs")
    parser.add_argument("--steps", type=int, default=100, help="steps in each")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--setup", choices=sorted(set(ROTATION)), help="by default the seeds take turns")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    began, seeds = time.monotonic(), range(options.first, options.first + options.seeds)
    with ProcessPoolExecutor(options.jobs) as pool:
        runs = pool.map(
            functools.partial(run_seed, steps=options.steps, setup=options.setup, simulation=options.simulation), seeds
        )
        totals = sum(runs, collections.Counter())
    for name in sorted({*totals, "failed seeds"}):
        print(f"{totals[name]:8,} {name}")
    print(f"{time.monotonic() - began:8,.0f} seconds")
    return 1 if totals["failed seeds"] else 0


if __name__ == "__main__":
    sys.exit(main())
