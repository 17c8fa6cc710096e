"""Trained estimators against the floor, through the service.

With --cnn it trains the pixel network on the three field sets instead, which is work for a GPU.
"""

import argparse

import torch

from benchmarks.harness import print_table, serving, timed, train

BARYONS = ("none", "con", "dis")
FIELDS = [{"kind": "field", "baryons": baryons} for baryons in BARYONS]
SPECTRA = [
    *({"kind": "spectrum", "baryons": baryons, "k_max": 1.0} for baryons in BARYONS),
    *({"kind": "spectrum", "baryons": "none", "k_max": k_max} for k_max in (0.05, 0.1, 0.2, 0.5)),
    {"kind": "spectrum", "baryons": "dis", "k_max": 0.55},
]
PAPER_RMSE = {"none": 0.01132, "con": 0.01487, "dis": 0.01685}


def trained(client, **request):
    """The scores of a new estimator, and the seconds from the request to the result."""
    result, seconds = timed(train, client, **request)
    return result["evaluation"]["parameters"], f"{seconds:.1f} s"


def each(scores, key, style):
    return ", ".join(f"{score['name']} {score[key]:{style}}" for score in scores)


def default_rows(client):
    for simulator in SPECTRA + FIELDS:
        scores, seconds = trained(client, simulator=simulator)
        coverage = [each(scores, key, ".1%") for key in ("coverage_68", "coverage_95")]
        yield [" ".join(map(str, simulator.values())), each(scores, "excess", ".2%"), *coverage, seconds]


def cnn_rows(client, max_seconds):
    for simulator in FIELDS:
        [score], seconds = trained(client, simulator=simulator, architecture="cnn", max_seconds=max_seconds)
        rmse = score["floor"] * (1 + score["excess"])
        yield [simulator["baryons"], f"{rmse:.5f}", PAPER_RMSE[simulator["baryons"]], f"{score['excess']:.2%}", seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cnn", action="store_true")
    parser.add_argument("--max-seconds", type=float, default=100, help="the budget of each CNN")
    arguments = parser.parse_args()
    on_gpu = torch.cuda.is_available()
    print(f"Training on {torch.cuda.get_device_name() if on_gpu else 'the CPU'}\n")
    with serving() as services:
        if arguments.cnn:
            header = ["Fields", "RMSE of A", "Target: the paper's", "Above the floor", "Time (target 120 s on an H100)"]
            print_table(header, cnn_rows(services.inference, arguments.max_seconds))
        else:
            time_header = f"Time with evaluation (target {5 if on_gpu else 30} s)"
            header = ["Data", "Above the floor (target 0.5%)", "In the 68% interval", "In the 95%", time_header]
            print_table(header, default_rows(services.inference))


if __name__ == "__main__":
    main()
