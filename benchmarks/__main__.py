"""Runs every benchmark in turn, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = [
    "degeneracy_search",
    "mutual_information",
    "chain_reading",
    "pysr_engine",
    "training",
    "prediction",
    "own_simulations",
    "reproduction",
    "commands",
    "faults",
]

failed = []
for name in BENCHMARKS:
    print(f"## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
