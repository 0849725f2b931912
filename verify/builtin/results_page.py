"""The findings as a document, for the terminal and for `--report`."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from math import isnan
from typing import TYPE_CHECKING

from derive.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table, draw_regions
from verify.builtin import network
from verify.builtin.checks import Result
from verify.builtin.suite import SuiteResults
from verify.builtin.training import LEAST_ACCURACY, Experiment, Trained

if TYPE_CHECKING:
    import matplotlib.figure


def table(findings: SuiteResults) -> Document:
    """The verdict comes last, where a terminal leaves it in view."""
    return Document("", [*_sections(findings), *_verdict(findings)])


def report(findings: SuiteResults) -> Document:
    figures = [_figure(each, each.trained) for each in findings.experiments if each.trained]
    method = Paragraph(
        "A check passes if its error is within its tolerance. A row that covers several cases shows the one "
        "that came closest to failing. For finite differences both figures are relative to the norm of the "
        "gradient, and the tolerance is measured from the rounding in the function."
    )
    runs: list[Block] = [Heading("Loss curves and decision regions"), *figures] if figures else []
    return Document("Verification of gradsteps", [*_verdict(findings), method, *runs, *_sections(findings)])


def _sections(findings: SuiteResults) -> Iterator[Block]:
    for title, results in findings.sections.items():
        yield Heading(title)
        yield Table(["check", "error", "tolerance", "result"], [_row(result) for result in results], "lrr")


def _row(result: Result) -> list[str]:
    figures = (result.outcome.error, result.outcome.tolerance)
    return [result.name, *("-" if isnan(x) else f"{x:.1e}" for x in figures), result.outcome.status]


def _verdict(findings: SuiteResults) -> Iterator[Block]:
    noted = [result for result in findings.results if result.outcome.status != "pass"]
    if noted:
        yield Bullets([f"{r.outcome.status}: {r.name}. {r.outcome.note}".rstrip() for r in noted])
    count = Counter(result.outcome.status for result in findings.results)
    yield Paragraph(f"{count['pass']} passed, {count['FAIL']} failed, {count['skipped']} skipped.")


def _figure(experiment: Experiment, trained: Trained) -> Figure:
    def draw(figure: "matplotlib.figure.Figure") -> None:
        curve, plane = figure.subplots(1, 2)
        curve.plot(trained.costs)
        curve.set(xlabel="step", ylabel="cost $J$", ylim=(0, None), title="Cost on the training points")
        scores = partial(network.logits, trained.parameters)
        draw_regions(plane, scores, experiment.unseen_points, experiment.unseen_labels)
        plane.set_title("Decision regions, with the unseen points")

    first, last = trained.costs[0], trained.costs[-1]
    caption = (
        f"{experiment.name.capitalize()}. The cost goes from {first:.3g} to {last:.3g}, "
        f"and {trained.accuracy:.1%} of {len(experiment.unseen_labels)} unseen points are classified "
        f"correctly. The floor is {LEAST_ACCURACY:.0%}."
    )
    return Figure(experiment.name.replace(" ", "-"), caption, draw)
