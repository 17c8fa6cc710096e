"""Time and peak memory of every feature, through each interface that offers it, on a small and a large input.

The inputs come from a new seed in each run. Growth is the large input's time over that of a tenth of it, over HTTP.
"""

import argparse
import secrets
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.command import run_command
from benchmarks.harness import print_table, seconds, serving, timed
from benchmarks.interfaces import degeneracy, inference
from benchmarks.interfaces.feature import Bench
from benchmarks.memory import Footprint, descendants, this_process
from thalweg import Client

MAX_REPEATS = 9
ENOUGH_SECONDS = 1.0


@contextmanager
def started(folder, seed):
    with serving(folder / "data") as services, Client(data_dir=services.data_dir, show_progress=False) as client:
        yield Bench(services, client, folder, seed)


def median_seconds(action):
    times = [seconds(action)]
    while len(times) < MAX_REPEATS and sum(times) < ENOUGH_SECONDS:
        times.append(seconds(action))
    return median(times)


def called(action, services=None):
    """The time, and how far this process and any services rise."""
    caller = Footprint(this_process)
    if services:
        services.forget_peaks()
    return median_seconds(action), caller.rise() + (services.rise() if services else 0)


def commanded(words, bench, services):
    """The time, and all the command's memory. `detect` works by itself, and any other adds the services' rise."""
    services.forget_peaks()
    peak, took = timed(run_command, [*words, "--data-dir", bench.services.data_dir], bench.folder)
    return took, peak + (0 if words[0] == "detect" else services.rise())


def through_each(ways, bench, services):
    return [
        ways.library and called(ways.library),
        called(ways.http, services),
        ways.client and called(ways.client, services),
        ways.command and commanded(ways.command, bench, services),
    ]


def cell(measured):
    if measured is None:
        return ""
    took, memory = measured
    return f"{took:.1f} s, {memory / 1e6:.0f} MB" if took >= 1 else f"{1000 * took:.3g} ms, {memory / 1e6:.0f} MB"


def rows(feature, bench):
    """The services are new, and the inputs grow, so that no memory kept from earlier work hides a rise."""
    services = Footprint(descendants)
    small, tenth, large = (feature.ways(bench, size) for size in sizes(feature))
    for warm_up in filter(None, [small.library, small.http]):
        warm_up()
    yield feature.name, f"{feature.small:,} {feature.unit}", *map(cell, through_each(small, bench, services)), ""
    tenth_seconds = median_seconds(tenth.http)
    measured = through_each(large, bench, services)
    yield "", f"{feature.large:,}", *map(cell, measured), f"{measured[1][0] / tenth_seconds:.1f}"


def sizes(feature):
    return feature.small, feature.large // 10, feature.large


def measure(features, folder, seed):
    with started(folder, seed) as bench:
        for feature in features:
            for size in sizes(feature):
                feature.ways(bench, size)
    for feature in features:
        with started(folder, seed) as bench:
            yield from rows(feature, bench)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--only", default="", help="the features with this in their name")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}\n")
    for service in (degeneracy, inference):
        if features := [feature for feature in service.FEATURES if arguments.only.lower() in feature.name.lower()]:
            with tempfile.TemporaryDirectory() as folder:
                header = ["Feature", "Input", "Library", "HTTP", "Client", "Command", "Growth"]
                print_table(header, measure(features, Path(folder), arguments.seed))


if __name__ == "__main__":
    main()
