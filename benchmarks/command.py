"""The `thalweg` command, from a cold start."""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.memory import high_water


def run_command(words, folder):
    """Gives its peak memory, in bytes."""
    command, peak = [Path(sys.executable).with_name("thalweg"), *map(str, words)], 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, high_water(process.pid))
            time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak
