"""Bring an expression into the user's own terms, step by step.

Each move applies one identity and tidies. Facts that turn a sum into a constant are always used; any other
move is taken only if it shortens the expression, the best one first.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce

from sympy import Add, Expr, S, exp

from derive.core.formula import Assumption, Definition, Formula
from derive.core.latex import Printer
from derive.core.names import in_words
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Group,
    Guard,
    Inverse,
    Partial,
    Stopped,
    Total,
    free_indices,
    height,
    names,
    opened,
    rewrite,
    sort_key,
    walk,
)
from derive.core.ranges import gap_of, is_derived
from derive.engine.factoring import multiplied_out, tidy
from derive.engine.helpers import folding
from derive.engine.identities import Identity, reflections, solved_forms, with_logistic
from derive.engine.kinks import without_false_kinks
from derive.engine.length import length, reading_cost
from derive.engine.normal import MOST_TERMS, Reach, expand, normal, term_count
from derive.engine.polynomial import as_expr, split_term
from derive.engine.shifts import over_kernels, without_edge_guards
from derive.engine.steps import Chain
from derive.engine.sums import constants_outside, depending_on, factors_inside, flatten
from derive.engine.symmetry import Symmetries, is_symmetry

_DEEPEST_FACT = 3  # how many definitions are written out in search of the value of a sum
_MOST_MOVES = 30
_LONG = 80  # in a longer expression, only moves that shorten it at once are tried: tidying each is too slow
_UPSTREAM = re.compile(r"[gG]|\\delta|\\bar\{.*|\\text\{(d|grad).*")  # usual names for an incoming gradient
_QUOTED = 14  # an identity of up to this many symbols is quoted in the step's reason


class Simplifier:
    def __init__(self, formula: Formula, varying: frozenset[str] = frozenset()) -> None:
        """`varying` names are yet to be differentiated by, so what constrains them must not be used."""
        self.formula, self.printer, self._varying = formula, Printer(formula), varying
        self._identities: dict[str, list[Identity]] = defaultdict(list)  # by one name in the pattern
        self._sum_facts: dict[tuple[str, int, Expr], Identity | None] = {}
        self._writing_out: list[str] = []
        self._symmetries = Symmetries(formula, varying)
        for assumption in formula.assumptions:
            if assumption.on not in varying and not is_symmetry(assumption, formula):
                self._assume(assumption)
        helpers = [folding(d) for d in formula.definitions if d.name in formula.helpers]
        for definition in formula.definitions:
            self._learn(definition)
            if definition.name not in formula.helpers:  # results will have the helpers' names in them
                body = reduce(lambda body, fold: fold.apply(body), helpers, definition.body)
                if body != definition.body:
                    self._learn(Definition(definition.entry, body))

    def add_helper(self, helper: Definition) -> None:
        self.extend(self.formula.with_helper(helper))
        self._learn(helper)

    def extend(self, formula: Formula) -> None:
        """Go on with a formula in which all the names so far keep their meanings."""
        self.formula, self.printer = formula, Printer(formula)
        self._symmetries = Symmetries(formula, self._varying)

    def _assume(self, assumption: Assumption) -> None:
        reason = f"by the assumption ${self.printer.statement(assumption)}$"
        for side, value in (assumption.left, assumption.right), (assumption.right, assumption.left):
            for pattern, result in solved_forms(side, value):
                self._identities[min(names(pattern))].append(Identity(pattern, result, "assumption", reason))

    def _learn(self, definition: Definition) -> None:
        if definition.name not in self._varying and not self._is_stand_in(definition):
            for pattern, value in solved_forms(self._released(definition.body), definition.entry):
                is_whole = value == definition.entry or length(pattern) + length(value) > _QUOTED
                source = f"the definition of ${definition.name}$"
                reason = f"by {source}" if is_whole else f"{source} gives $%s$"
                self._identities[min(names(pattern))].append(Identity(pattern, value, "fold", reason))

    def _released(self, expr: Expr) -> Expr:
        """Without sg, unless another derivative is to come."""
        if self._varying or not expr.has(Stopped):
            return expr
        return rewrite(expr, lambda part: self._released(part.args[0]) if isinstance(part, Stopped) else None)

    def _is_stand_in(self, definition: Definition) -> bool:
        """Whether this is a last line like L = Σ g_i u_i, which only stands for the rest of a network. A
        backward pass has g, but not L, so the result must not be folded into it."""
        weights = [name for name in names(definition.body) if _UPSTREAM.fullmatch(name)]
        is_scalar_sum = isinstance(definition.body, Total) and not definition.entry.indices
        return is_scalar_sum and any(
            self.formula.inputs.get(name, definition.entry).indices for name in weights
        )

    def may_interact(self, first: Expr, second: Expr) -> bool:
        """Whether their product might be simpler than the two side by side."""
        own, other = names(first), names(second)
        if own & other or any(
            part.has(Delta, Guard, Inverse) or any(map(names, _divisors(part))) for part in (first, second)
        ):
            return True
        patterns = (names(identity.pattern) for name in own | other for identity in self._identities[name])
        return any(used <= own | other and used & own and used & other for used in patterns)

    def simplify(self, chain: Chain) -> Chain:
        """Carry the chain on to its simplest form."""
        given = len(chain.steps) - chain.end.has(Group)
        chain.go("stop-gradient", r"$\operatorname{sg}$ changes no value", self._released(chain.end))
        _multiply(chain)
        picker = "indicator" if r"\delta" in self.formula.entries else "delta"  # as it is printed
        chain.go("collapse a delta", f"the {picker} picks out one term of its sum", _collapsed(chain.end))
        if (shifted := over_kernels(chain.end, self.formula)) != chain.end:
            chain.go("shift an index", "sum over the short axis instead", tidy(shifted))
        for _ in range(_MOST_MOVES):
            if not self._move(chain):
                break
        # ∂p_k/∂z_i is p_k (δ − p_i), not p_i (δ − p_k): it is p_k that will cancel in the chain rule.
        best = tidy(chain.end, chain.start.of if isinstance(chain.start, Partial) else S.One)
        saving = reading_cost(chain.end) - reading_cost(best)
        if -2 <= saving <= 1 and len(chain.steps) > given and not chain.steps[-1].substeps:
            chain.amend(best)
        elif saving >= -2 or best.has(Cases):
            chain.go("collect", _what_tidying_did(chain.end, best), best)
        self._drop_edge_guards(chain, len(chain.steps) > given)
        return chain

    def _drop_edge_guards(self, chain: Chain, may_amend: bool) -> None:
        """Those of a convolution are too long to be worth a line."""
        plain, reason = without_edge_guards(chain.end, self.formula), "an entry outside its array is 0"
        if plain != chain.end and may_amend and any(map(is_derived, self.formula.sizes)):
            last = chain.steps.pop()
            chain.go(last.rule, f"{last.reason}; {reason}", plain, last.substeps)
        chain.go("edges", reason, plain)

    def _move(self, chain: Chain) -> bool:
        best, shortest = None, length(tidy(chain.end))
        for identity, result, is_certain in self._moves(chain.end):
            if shortest > _LONG and not is_certain and length(result) >= length(chain.end):
                continue
            if is_certain or length(tidy(result)) < shortest:
                best, shortest = (identity, result), length(tidy(result))
            if is_certain:
                break
        if best:
            identity, result = best
            # Leave the factoring to a step of its own, where the terms are few enough to follow.
            forms = result, multiplied_out(result)
            shown = min(forms if result.has(Delta) else forms[::-1], key=length)
            shown = shown if length(shown) <= shortest + 4 and result != tidy(result) else tidy(result)
            reason = identity.reason
            if "%s" in reason:
                reason = reason.replace("%s", self.printer.equation(identity.pattern, identity.value))
            finer = Chain(chain.end)
            finer.go(identity.rule, reason, result)
            finer.go("collect", _what_tidying_did(result, shown), shown)
            substeps = [*identity.proof, *(finer.steps if len(finer.steps) > 1 else ())]
            chain.go(identity.rule, reason + ", so the terms cancel" * (shown == 0), shown, substeps)
        return best is not None

    def _moves(self, expr: Expr) -> Iterator[tuple[Identity, Expr, bool]]:
        """Each identity that applies, its result, and whether to take it whatever the length."""
        forms = list(dict.fromkeys([expr, multiplied_out(expr), tidy(expr)]))
        used = names(expr)
        known = [identity for name in sorted(used) for identity in self._identities[name]]
        for identity in [*self._facts_about_sums(forms[:2][-1]), *known]:
            if not names(identity.pattern) <= used or not names(identity.value).isdisjoint(self._writing_out):
                continue
            is_certain = isinstance(identity.pattern, Total) and not names(identity.value)
            inside = [factors_inside(form) for form in forms[1:]] if identity.spans_a_sum else []
            for form in dict.fromkeys([*forms, *inside]):
                if (result := identity.apply(form)) != form:
                    yield identity, result, is_certain
                if identity.rule == "assumption" and isinstance(identity.pattern, Entry):
                    # A_ij = −A_ji helps only if used on one of the two. Best leave the summed index last.
                    results = sorted((tidy(identity.apply(form, only)) for only in range(2)), key=sort_key)
                    yield from ((identity, result, False) for result in reversed(results))
        if self._symmetries.matter_to(expr):
            symmetry = Identity(S.One, S.One, "symmetry", "by symmetry, terms pair up")
            for reach in (Reach.LARGE, Reach.ALL) if term_count(expr) <= MOST_TERMS else (Reach.DELTAS,):
                result = self._symmetries.oriented(as_expr(expand(expr, reach)))
                if len(normal(tidy(result) if expr.has(Guard) else result)) < len(normal(expr)):
                    yield symmetry, tidy(result), True
        both_sides = Identity(S.One, S.One, "kinks cancel", "the two sides of the kink agree")
        yield from ((both_sides, result, True) for result in without_false_kinks(expr, self.formula))
        logistic = Identity(S.One, S.One, "logistic function", "recognise the logistic function")
        if (result := with_logistic(tidy(expr))).count(exp) < tidy(expr).count(exp):
            yield logistic, result, True
        reflection = Identity(S.One, S.One, "logistic function", r"as $\sigma(-x) = 1 - \sigma(x)$")
        if not any(gap_of(guard) is not None for guard in expr.atoms(Guard)):  # its 1 would become a count
            yield from ((reflection, result, False) for result in reflections(expr))

    def _facts_about_sums(self, expr: Expr) -> Iterator[Identity]:
        """For each sum over one axis of a defined name, its value, if the definition gives it one."""
        keys = []
        for total in (part for part in opened(expr) if isinstance(part, Total)):
            outer, body = total.open()
            indices, powers = flatten([outer], split_term(body)[1])
            for index in indices:
                (base, exponent), *others = depending_on(index, powers).items() or [(S.One, S.One)]
                if not others and isinstance(base, Entry) and exponent in (1, 2) and index in base.indices:
                    keys.append((base.name, base.indices.index(index), exponent))
        for key in dict.fromkeys(keys):
            if key[0] in self.formula.defined and key[0] not in (*self._varying, *self._writing_out):
                if key not in self._sum_facts and len(self._writing_out) < _DEEPEST_FACT:
                    self._sum_facts[key] = self._find_fact(*key)
                if fact := self._sum_facts.get(key):
                    yield fact

    def _find_fact(self, name: str, axis: int, exponent: Expr) -> Identity | None:
        entry = self.formula.entries[name]
        chain = self._written_out(Total.over(entry**exponent, entry.indices[axis]), name)
        if height(chain.end):
            return None
        return Identity(chain.start, chain.end, "known sum", "as $%s$", tuple(chain.steps))

    def _written_out(self, expr: Expr, name: str) -> Chain:
        """Replace a name in `expr` by its definition, and simplify without folding it back."""
        chain = Chain(expr)
        chain.go("definition", f"definition of ${name}$", self.formula.defined[name].unfold(expr))
        self._writing_out.append(name)
        self.simplify(chain)
        self._writing_out.pop()
        return chain


def _multiply(chain: Chain) -> None:
    """Remove the brackets around what was inserted. That gets a line only if something happens."""
    if not chain.end.has(Group):
        return
    product = rewrite(chain.end, lambda part: part.args[0] if isinstance(part, Group) else None)
    after = constants_outside(product)
    gone = {base.name if isinstance(base, Entry) else "" for base in _divisors(chain.end)}
    gone -= {base.name if isinstance(base, Entry) else "" for base in _divisors(after)}
    if any(group.args[0] == 0 for group in chain.end.atoms(Group)):
        chain.go("multiply", "drop what is multiplied by 0", after)
    elif gone:
        subjects = [f"${name}$" if name else "the denominator" for name in sorted(gone)]
        chain.go("multiply", f"{in_words(subjects)} cancel{'s' * (len(gone) == 1)}", after)
    elif after != product:
        chain.go("multiply", "take constant factors out of the sum", after)
    elif chain.end.is_Add:
        chain.go("multiply", "multiply the pieces", after)
    else:
        chain.amend(after)


def _divisors(expr: Expr) -> Iterator[Expr]:
    return (part.base for part in walk(expr) if part.is_Pow and part.exp.is_negative)


def _what_tidying_did(before: Expr, after: Expr) -> str:
    if after.has(Cases) and not before.has(Cases):
        return "write as cases"
    if term_count(after) < term_count(before):
        return "collect like terms"
    if len(Add.make_args(after)) < len(Add.make_args(before)):
        return "write the terms as one sum" if isinstance(after, Total) else "take out the common factor"
    return "multiply out" if after.is_Add and not before.is_Add else "regroup the terms"


def _collapsed(expr: Expr) -> Expr:
    """Work out each sum that runs over an index of a delta, and leave the rest as it stands."""

    def change(part: Expr) -> Expr | None:
        if not part.has(Delta):
            return part
        if isinstance(part, Total):
            bound = any(isinstance(d, Delta) and free_indices(d) - free_indices(part) for d in walk(part))
            return tidy(part) if bound else part
        return None

    return rewrite(expr, change)
