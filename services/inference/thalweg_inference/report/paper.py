"""The report of the whole reproduction, with the paper's figures under their own numbers."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from thalweg_inference.report import blocks, models, pages, quality, scales, spreads
from thalweg_inference.report.blocks import measured, number
from thalweg_inference.studies.reproduction import Reproduction, ReproductionRequest
from thalweg_physics.simulators import FieldSimulator, SpectrumSimulator
from thalweg_service.reporting.figures import Plot
from thalweg_service.reporting.page import Block, Finding, Page, Section, Table


def reproduction_page(request: ReproductionRequest, result: Reproduction) -> Page:
    rows = [
        [each.source, each.quantity, f"{round(each.paper, 5):g}", measured(each.ours, each.error), number(each.floor)]
        for each in result.comparisons
    ]
    beside = Table(["Source", "Quantity", "Paper", "Ours", "Floor"], rows)
    return Page(
        "Neural networks as optimal estimators",
        "Every analysis of Villaescusa-Navarro et al. (2022, ApJ 928, 44), from this service's own runs.",
        _findings(result),
        [
            Section("Beside the paper", [f"{blocks.FLOOR} {pages.BARYON_SETTINGS}", beside]),
            Section("Power spectra", _spectra(result)),
            Section("Gaussian fields", _fields(result)),
            blocks.provenance(request),
        ],
    )


def _findings(result: Reproduction) -> list[Block]:
    own = [cell.evaluation for cell in result.transfer.cells if cell.trained_on == cell.tested_on]
    evaluations = [*own, *(point.evaluation for point in result.sweep.points)]
    worst = max(score.excess or 0 for evaluation in evaluations for score in evaluation.parameters)
    count = len(own) + len({point.estimator_id for point in result.sweep.points})
    facts = []
    for each in result.comparisons:
        if each.floor:
            excesses = f"{each.ours / each.floor - 1:.2%} against the paper's {each.paper / each.floor - 1:.1%}"
            facts.append((excesses, f"for {each.quantity.split(':')[0].lower()}"))
    return [Finding(f"All {count} estimators are within {worst:.2%} of the floor", facts)]


def _figure(index: int, caption: str, draw: Callable[[], Figure]) -> Plot:
    return Plot(f"figure-{index}", f"Figure {index}. {caption}", draw)


def _spectra(result: Reproduction) -> list[Block]:
    whole, at_point, *near_edges = result.large_scales.spreads
    prior = SpectrumSimulator().prior
    both = {r"$k_\mathrm{max} = 0.05$": at_point, r"$k_\mathrm{max} = 0.9$": result.small_scales.spreads[0]}
    return [
        _figure(1, "Three spectra of each baryon setting. The pivot is dotted.", models.example_spectra),
        _figure(2, pages.SWEEP_CAPTION, partial(scales.errors_against_k_max, result.sweep)),
        pages.sweep_table(result.sweep),
        _figure(
            3,
            f"Estimates for {whole.n:,} spectra up to k = 0.05, from the whole prior (the box).",
            partial(spreads.densities, whole, prior, ["network", "maximum_likelihood"]),
        ),
        _figure(4, "68% and 95% of the estimates at A = 8 and B = −0.8.", partial(spreads.corners, both)),
        _figure(
            11,
            "As figure 3, with maximum likelihood kept within the prior.",
            partial(spreads.densities, whole, prior, ["network", "bounded_maximum_likelihood"]),
        ),
        _figure(
            12,
            "68% and 95% of the estimates from spectra up to k = 0.05, for true points (stars) near the prior's edge.",
            partial(spreads.contours_at_points, near_edges, prior),
        ),
    ]


def _fields(result: Reproduction) -> list[Block]:
    saliencies = {"no baryons": result.saliency_without_baryons, "baryons": result.saliency_with_baryons}
    return [
        _figure(5, "Fields without baryons, on one colour scale.", models.example_fields),
        _figure(
            6,
            "Estimates against the truth for fields without baryons, and their errors.",
            partial(quality.estimates_against_truth, ["A"], result.fields.examples),
        ),
        _figure(
            7,
            "Estimates at five values of A, with their mean and spread.",
            partial(spreads.histograms_at_points, result.fields.spreads, FieldSimulator().prior),
        ),
        _figure(8, "Fields with the same phases, and other slopes beyond k = 0.12.", models.same_phases),
        _figure(
            9,
            "Estimators trained on each baryon setting, on the same fields without baryons and with A = 1.",
            partial(spreads.histograms_by_training, result.transfer),
        ),
        _figure(
            10,
            "A field, and the saliency of estimators trained without baryons and with discontinuous ones.",
            partial(scales.saliency_maps, saliencies),
        ),
        Plot(
            "saliency-power",
            f"For the estimators of figure 10. {pages.SALIENCY_CAPTION}",
            partial(scales.saliency_by_scale, saliencies, FieldSimulator(baryons="dis")),
        ),
        "Each estimator on each baryon setting. The rows tested on none are the paper's table 3.",
        pages.transfer_table(result.transfer),
    ]
