"""Look for the cheapest fair reading under which a claim is true."""

import heapq
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from verify.notes.judging.fairness import Fairness
from verify.notes.numeric.arrays import data_of
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Reading, cost, option
from verify.notes.numeric.trial import Trial

MAX_TRIALS = 70
MAX_WORK = 10_000  # terms evaluated, after which only single departures from the likeliest reading are tried


@dataclass
class Search:
    success: Trial | None = None
    failures: list[Trial] = field(default_factory=list)  # in the order tried, each different from those before


def search(claim: Claim, fairness: Fairness, habit: Reading = frozenset()) -> Search:
    """`habit` is a reading that served a step nearby. An author keeps to one, so it is tried early."""
    result, serial = Search(), count()
    queue: list[tuple[float, int, Reading]] = [(0.0, next(serial), start) for start in dict.fromkeys((frozenset(), habit))]
    seen, signatures, spent = {frozenset(), habit}, set(), claim.work
    for _ in range(MAX_TRIALS):
        if not queue:
            break
        reading = heapq.heappop(queue)[2]
        if claim.work - spent > MAX_WORK * (1 if len(reading - habit) > 1 else 3):
            continue
        trial = Trial(claim, reading).run()
        if trial.outcome == "agree":
            result.success = _simplest(trial)
            break
        signature = _signature(trial)
        if signature in signatures:
            continue
        signatures.add(signature)
        result.failures.append(trial)
        for choice in [*fairness.cases(list(trial.world.free)), *reversed(trial.world.offered)]:
            wider = reading | {choice}
            if wider not in seen and fairness.allows(reading, choice):
                seen.add(wider)
                heapq.heappush(queue, (cost(wider - habit) + _distance(trial) * bool(reading), next(serial), wider))
    return result


def search_leniently(claim: Claim, failures: list[Trial]) -> Trial | None:
    """Try the conditions that the document may state in words only, on the likeliest readings."""
    strict, lenient = Fairness(claim), Fairness(claim, is_lenient=True)
    for failure in [trial for trial in failures if trial.outcome != "unreadable"][:4] or failures[:1]:
        letters, reading = list(failure.world.free), failure.reading
        extra = [choice for choice in failure.world.offered if not strict.allows(reading, choice)]
        extra += [choice for choice in lenient.cases(letters) if choice not in strict.cases(letters)]
        for choice in sorted(extra, key=lambda choice: option(choice).cost)[:8]:
            if lenient.allows(reading, choice) and (trial := Trial(claim, reading | {choice}).run()).outcome == "agree":
                return _simplest(trial)
    return None


def _signature(trial: Trial) -> tuple[object, ...]:
    """Equal for two trials if the choices between them changed nothing."""
    values = [np.round(data_of(side.value), 7).tobytes() if side.is_done else None for side in (trial.left, trial.right)]
    cases = frozenset(choice for choice in trial.reading if choice[0] in ("equal", "unequal"))
    return trial.reason, *values, cases, frozenset(trial.world.offered)


def _distance(trial: Trial) -> float:
    """How unpromising a failed reading is to build on."""
    if trial.outcome != "differ":
        return 0.3
    return 0.2 * min(len(trial.right.sources - trial.left.sources), 2) + 0.2 * bool(trial.world.doubts) - 0.4 * bool(trial.compared > 1)


def _simplest(trial: Trial) -> Trial:
    """Drop the conditions and remarks that turn out not to be needed."""
    for choice in [choice for choice in sorted(trial.reading, key=str) if option(choice).says and len(trial.reading) > 1]:
        simpler = Trial(trial.claim, trial.reading - {choice}).run()
        trial = simpler if simpler.outcome == "agree" else trial
    return trial
