"""The benchmark. It is no part of the test run: python tests/benchmark [--targets] [--large] [--peers]"""

import argparse
import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmark.timing import Bench

# Each module here that has CASES makes one table. These run only with their flag.
OPTIONAL = {"large": "large", "handover_large": "large", "peers": "peers"}
TARGETS = ("targets", "agent_hooks", "handover", "hooks", "status", "uploads")


def tables(options):
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"), key=lambda path: (path.stem != "targets", path.stem)):
        by_default = path.stem not in OPTIONAL or vars(options)[OPTIONAL[path.stem]]
        wanted = path.stem in options.table if options.table else by_default
        if wanted and hasattr(module := importlib.import_module(f"benchmark.{path.stem}"), "CASES"):
            yield module


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21, help="timed runs behind each median")
    parser.add_argument("--large", action="store_true", help="also measure large stores, and the repo's growth")
    parser.add_argument("--peers", action="store_true", help="also install and time sessionmark and Backlog.md")
    parser.add_argument("--table", action="append", help="measure only this module's table; it may be repeated")
    parser.add_argument(
        "--targets",
        dest="table",
        action="store_const",
        const=list(TARGETS),
        help="only the tables with limits",
    )
    parser.add_argument("--only", default="", help="measure only the cases whose function's name holds this")
    parser.add_argument("--skip", default="", help="leave out the cases whose function's name holds this")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the venvs and the other tools for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="hyphae-benchmark-") as root:
        bench = Bench(Path(root), options.runs, options.keep)
        system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
        print(f"{system}, Python {platform.python_version()}, {bench.world.host.out('version')}")
        for part in tables(options):
            cases = [case for case in part.CASES if options.only in case.__name__]
            if cases := [case for case in cases if not (options.skip and options.skip in case.__name__)]:
                print(f"\n| {' | '.join(part.COLUMNS)} |\n|{' --- |' * len(part.COLUMNS)}")
            for case in cases:
                for row in case(bench):
                    print(f"| {' | '.join(row)} |", flush=True)
        print(f"\nOne unit was {bench.unit_milliseconds():.1f} ms.")


if __name__ == "__main__":
    main()
