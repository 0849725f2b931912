"""Run every check, section by section."""

from dataclasses import dataclass
from functools import partial

from derive.catalogue import items
from verify.builtin import catalogue_code, gradients, readback, training, worked_numbers
from verify.builtin.checks import Result, run_all
from verify.builtin.sharing import shared


@dataclass(frozen=True)
class SuiteResults:
    sections: dict[str, list[Result]]  # by title
    experiments: list[training.Experiment]

    @property
    def results(self) -> list[Result]:
        return [result for section in self.sections.values() for result in section]

    @property
    def passed(self) -> bool:
        return all(result.outcome.status != "FAIL" for result in self.results)


def run_suite(helpers: int) -> SuiteResults:
    """`helpers` is the number of other processes that may work on the catalogue."""
    entries, experiments = items(), training.experiments()
    # The slowest go first, so that no process is left with a long one at the end.
    names = sorted(entries, key=lambda name: -catalogue_code.effort(entries[name]))
    with shared([partial(catalogue_code.results, entries[name]) for name in names], helpers) as finish:
        counts = gradients.CLASS_COUNTS
        checks = {
            "Worked numbers and identities": worked_numbers.checks(),
            f"Finite differences, C = {counts[0]} to {counts[-1]}": gradients.checks(),
            f"The report, read back at C = {readback.CLASSES}": readback.checks(),
            "Training": (check for experiment in experiments for check in experiment.checks()),
        }
        sections = {title: run_all(section) for title, section in checks.items()}
        by_name = dict(zip(names, finish(), strict=True))
    sections["The catalogue"] = [result for name in entries for result in by_name[name]]
    return SuiteResults(sections, experiments)
