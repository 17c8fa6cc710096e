"""The default estimator beside the networks and optimiser of Villaescusa-Navarro et al. (2022), through the service.

The paper's recipe runs for hours, so it is stopped at a multiple of the time that the default took. The time of its
full length is extrapolated from its speed.
"""

from benchmarks.harness import print_table, serving, timed, train

TIMES_AS_LONG = 10
FULL_LENGTH = {"spectrum": 10**7, "field": 6000 * 70_000}
"""Simulations that the paper's networks see. For spectra it gives 10⁷ to 10⁹."""


def above_the_floor(result):
    return ", ".join(f"{score['name']} {score['excess']:.2%}" for score in result["evaluation"]["parameters"])


def compare(client, kind):
    simulator = {"kind": kind, "baryons": "con"}
    ours, our_time = timed(train, client, simulator=simulator)
    yield kind, "default", f"{our_time:.1f} s", f"{ours['training']['samples']:,}", above_the_floor(ours), ""

    recipe = {"architecture": "paper", "optimiser": "paper", "max_seconds": TIMES_AS_LONG * our_time}
    theirs, their_time = timed(train, client, simulator=simulator, **recipe)
    seen, seconds = theirs["training"]["samples"], theirs["training"]["seconds"]
    full_length = f"{FULL_LENGTH[kind] / seen * seconds:,.0f} s"
    yield kind, "paper", f"{their_time:.1f} s", f"{seen:,}", above_the_floor(theirs), full_length


if __name__ == "__main__":
    with serving() as services:
        header = ["Data", "Recipe", "Time", "Simulations seen", "Above the floor", "Full length, extrapolated"]
        print_table(header, [row for kind in FULL_LENGTH for row in compare(services.inference, kind)])
