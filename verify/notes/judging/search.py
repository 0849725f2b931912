"""Look for the cheapest fair reading under which a claim is true."""

import heapq
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from verify.notes.judging.fairness import Fairness
from verify.notes.judging.repairs import strangers
from verify.notes.meaning.ranks import is_capital, is_sample, small_twin
from verify.notes.numeric.arrays import data_of
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Reading, conditions, option
from verify.notes.numeric.trial import Trial

MAX_TRIALS = 40
MIN_TRIALS = 6
_MOST_DEPARTURES = 30
# These cannot make shapes fit, so they wait for a reading in which the shapes do.
_ONLY_ABOUT_VALUES = {
    "equal",
    "unequal",
    "true class",
    "other class",
    "label",
    "other label",
    "held",
    "direct",
    "apart",
}
MAX_WORK = 7_000  # terms evaluated


@dataclass
class Search:
    success: Trial | None = None
    failures: list[Trial] = field(
        default_factory=list
    )  # in the order tried, each different from those before


def search(claim: Claim, fairness: Fairness, habit: Reading = frozenset()) -> Search:
    """`habit` is a reading that served a step nearby. An author keeps to one, so it is tried early."""
    result, serial, limit = Search(), count(), claim.work + MAX_WORK
    starts = list(
        dict.fromkeys(
            (frozenset(), fairness.cases_in_force(), habit, _twins(claim) | frozenset(conditions(habit)))
        )
    )
    queue: list[tuple[float, int, Reading, float]] = [(-1.0, next(serial), start, 0.0) for start in starts]
    seen, signatures = set(starts), set()
    for tried in range(MAX_TRIALS):
        if not queue or (claim.work > limit and tried >= MIN_TRIALS):
            break
        _, _, reading, spent = heapq.heappop(queue)
        claim.tried.add(reading)
        trial = Trial(claim, reading).run()
        if trial.outcome == "agree":
            result.success = _simplest(trial)
            break
        if (signature := _signature(trial)) in signatures:
            continue
        signatures.add(signature)
        result.failures.append(trial)
        behind = _distance(trial) + 0.7 * spent + 0.1 * len(reading)
        for choice in [*fairness.cases(list(trial.world.free)), *reversed(trial.world.offered)]:
            wider, price = reading | {choice}, option(choice).cost
            if trial.outcome == "misfit" and choice[0] in _ONLY_ABOUT_VALUES:
                continue
            if wider not in seen and fairness.allows(reading, choice):
                seen.add(wider)
                heapq.heappush(queue, (behind + price, next(serial), wider, spent + price))
    return result


def _twins(claim: Claim) -> Reading:
    """If the step has both X and x_i, the reading in which they are one array."""
    twins = {small_twin(label) for label in claim.labels if is_capital(label)} & claim.labels
    is_stacked = any(part.label in twins and is_sample(part.upper) for part in claim.parts)
    return frozenset([("capitals",)] * bool(twins) + [("stacked",)] * is_stacked)


def search_leniently(claim: Claim, failures: list[Trial]) -> Trial | None:
    """Try the conditions that the document may state in words only, on the likeliest readings."""
    strict, lenient = Fairness(claim), Fairness(claim, is_lenient=True)
    limit = claim.work + MAX_WORK // 2
    for failure in [trial for trial in failures if trial.outcome == "differ" and not strangers(trial)][
        :4
    ] or failures[:1]:
        letters, reading = list(failure.world.free), failure.reading
        extra = [
            c for c in failure.world.offered if lenient.allows(reading, c) and not strict.allows(reading, c)
        ]
        extra += [choice for choice in lenient.cases(letters) if choice not in strict.cases(letters)]
        for choice in sorted(extra, key=lambda choice: option(choice).cost)[:8]:
            if (
                claim.work < limit
                and lenient.allows(reading, choice)
                and (trial := Trial(claim, reading | {choice}).run()).outcome == "agree"
            ):
                return _simplest(trial)
    return None


def search_around(failure: Trial) -> Trial | None:
    """Before a step is called wrong, try every single departure from the reading that convicts it."""
    claim, fairness = failure.claim, Fairness(failure.claim)
    choices = [*fairness.cases(list(failure.world.free)), *failure.world.offered]
    for choice in sorted(choices, key=lambda choice: option(choice).cost)[:_MOST_DEPARTURES]:
        reading = failure.reading | {choice}
        if (
            reading in claim.tried
            or option(choice).is_slippery
            or not fairness.allows(failure.reading, choice)
        ):
            continue
        if (trial := Trial(claim, reading).run()).outcome == "agree":
            return _simplest(trial)
    return None


def _signature(trial: Trial) -> tuple[object, ...]:
    """Equal for two trials if the choices between them changed nothing."""
    values = [
        np.round(data_of(side.value), 7).tobytes() if side.is_done else None
        for side in (trial.left, trial.right)
    ]
    cases = frozenset(choice for choice in trial.reading if choice[0] in ("equal", "unequal"))
    return trial.reason, *values, cases, frozenset(trial.world.offered)


def _distance(trial: Trial) -> float:
    """How unpromising a failed reading is to build on."""
    if trial.outcome != "differ":
        return 0.5 + 0.15 * (not trial.left.is_done) + 0.3 * min(len(strangers(trial)), 2)
    has_agreed = trial.compared > 1
    return 0.4 * min(len(strangers(trial)), 3) + 0.4 * bool(trial.world.doubts) - 0.3 * has_agreed


def _simplest(trial: Trial) -> Trial:
    """Drop the conditions and remarks that turn out not to be needed."""
    for choice in [
        choice for choice in sorted(trial.reading, key=str) if option(choice).says and len(trial.reading) > 1
    ]:
        simpler = Trial(trial.claim, trial.reading - {choice}).run()
        trial = simpler if simpler.outcome == "agree" else trial
    return trial
