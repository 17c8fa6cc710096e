"""Runs every benchmark in turn, or those named, each in a process of its own."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import timed

BENCHMARKS = [
    "law_recovery",
    "degeneracy_search",
    "measured_combinations",
    "pysr_engine",
    "principal_components",
    "mutual_information",
    "chain_reading",
    "comparing",
    "training",
    "paper_recipe",
    "prediction",
    "reproduction",
    "own_simulations",
    "known_posteriors",
    "learned_likelihoods",
    "start_up",
    "interfaces",
    "curved_posteriors",
    "flat_sampling",
    "load",
    "faults",
]

processor = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
print(f"{os.process_cpu_count()} cores of{processor.partition(':')[2]}, Python {platform.python_version()}\n")
failed = []
for name in sys.argv[1:] or BENCHMARKS:
    print(f"## {name}\n", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    process, seconds = timed(subprocess.run, command, stderr=subprocess.PIPE, text=True)
    print(f"It took {seconds:.0f} s.\n")
    if process.returncode:
        print(process.stderr, file=sys.stderr)  # otherwise it holds only the logs of the services
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
