"""The whole reproduction of Villaescusa-Navarro et al. (2022) with default estimators, beside the paper's numbers."""

import argparse
import time
from pathlib import Path

from benchmarks.harness import finish, print_table, serving


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, help="save the HTML report here")
    report = parser.parse_args().report

    with serving() as services:
        started = time.perf_counter()
        submitted = services.inference.post("/v1/studies/reproduction", json={})
        result = finish(services.inference, submitted)
        minutes = (time.perf_counter() - started) / 60
        if report:
            page = services.inference.get(f"/v1/studies/{submitted.json()['id']}/report").raise_for_status()
            report.write_bytes(page.content)

    spectra = result["sweep"]["points"]
    fields = [cell for cell in result["transfer"]["cells"] if cell["trained_on"] == cell["tested_on"]]
    count = len({each["estimator_id"] for each in spectra + fields})
    print_table(
        ["Measure", "Target", "Measured"],
        [
            [f"Whole reproduction, {count} estimators", "at most 15 min", f"{minutes:.1f} min"],
            ["Worst excess over the floor, spectra at any k_max", "at most 0.5%", f"{worst_excess(spectra):.2%}"],
            ["Worst excess over the floor, fields", "at most 0.5%", f"{worst_excess(fields):.2%}"],
        ],
    )
    print_table(["Source", "Quantity", "Paper", "Ours", "Floor"], map(compared, result["comparisons"]))


def worst_excess(estimators):
    return max(score["excess"] for each in estimators for score in each["evaluation"]["parameters"])


def compared(row):
    ours = f"{row['ours']:#.4g}" + (f" ± {row['error']:.1g}" if row["error"] else "")
    return [row["source"], row["quantity"], f"{row['paper']:.4g}", ours, f"{row['floor']:#.4g}" if row["floor"] else ""]


if __name__ == "__main__":
    main()
