"""Group the nodes into as few stages as can be, with single operations of NumPy between them."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import product

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.fusing import Roles
from derive.codegen.stages import Scheduled, Stage, axes_read, sources
from derive.codegen.terms import ArrayNode, ancestry

_Members = dict[ArrayNode, int]  # each with its loop that runs over the rows


def schedule(
    nodes: Sequence[ArrayNode],
    results: Sequence[ArrayNode],
    roles: Roles,
    is_compiled: bool,
    uncut: Expr | None = None,
) -> list[Scheduled]:
    """The rows of a matrix are never cut along an axis whose length is `uncut`."""
    planner = _Planner(roles, uncut)
    steps: list[Scheduled] = []
    has_blas = any(node.is_dense_product and node not in roles.fusable for node in nodes)
    needed = {array for result in results for array in planner.arrays([result])}
    for group in reversed(planner.groups(nodes)):
        if isinstance(group, ArrayNode):
            steps.append(group)
            needed.update(planner.arrays([read.node for read in group.operands]))
            continue
        members = {node: group[node] for node in sorted(group, key=lambda node: node.serial)}
        outputs = [node for node in members if node in needed]
        fleeting = planner.fleeting.intersection(members)
        steps.append(stage := Stage(members, outputs, roles.inlined, is_compiled, fleeting, has_blas))
        needed.difference_update(members)
        needed.update(node for node, _ in stage.inputs)
    return steps[::-1]


def with_inlined(
    steps: Sequence[Scheduled], results: Sequence[ArrayNode], inlined: set[ArrayNode]
) -> list[Scheduled]:
    """The steps, with the inlined nodes that are needed outside the stages too."""
    found: dict[Scheduled, None] = {}
    for step in steps:
        found |= dict.fromkeys(
            [*ancestry([read.node for read in step.operands], inlined)] if isinstance(step, ArrayNode) else []
        )
        found[step] = None
    return [*found | dict.fromkeys(ancestry(results, inlined))]


class _Planner:
    def __init__(self, roles: Roles, uncut: Expr | None) -> None:
        self.fusable, self.inlined, self.fleeting = roles.fusable, roles.inlined, set(roles.fleeting)
        self._uncut = uncut
        self._done: set[ArrayNode] = set()

    def arrays(self, nodes: Sequence[ArrayNode]) -> list[ArrayNode]:
        """The nodes, but for one that is inlined those that it reads."""
        behind = (array for node in nodes if node in self.inlined for array, _ in self._sources(node))
        return [*(node for node in nodes if node not in self.inlined), *behind]

    def _sources(self, node: ArrayNode, loop: int | None = None) -> list[tuple[ArrayNode, int | None]]:
        return list(sources(node, loop, self.inlined))

    def groups(self, nodes: Sequence[ArrayNode]) -> list[ArrayNode | _Members]:
        # How many products for BLAS come before each node, one after another.
        depths: dict[ArrayNode, int] = {}
        for node in nodes:
            is_apart = node.is_matrix_product and node not in self.fusable
            depths[node] = max((depths[read.node] for read in node.operands), default=0) + is_apart
        groups: list[ArrayNode | _Members] = []
        pending = sorted(
            (n for n in nodes if n not in self.inlined and n not in self.fleeting), key=depths.__getitem__
        )
        while pending:
            # Looking no further ahead keeps the work in proportion to the depth of a network.
            near = pending[: bisect_right(pending, depths[pending[0]] + 1, key=depths.__getitem__)]
            before, members = self._plain(near)
            # Work that needs nothing fleeting goes first, so that one stage can then take in all that does.
            if before and self.fleeting:
                members = {}
            elif not before and (larger := self._recomputing(near)).keys() >= members.keys():
                members = larger
            if not before and not members:  # no cut suits all that it reads, so those are held after all
                held = [array for array, _ in self._sources(pending[0]) if array in self.fleeting]
                self.fleeting.difference_update(held)
                pending[:0] = dict.fromkeys(held)
                depths |= dict.fromkeys(held, depths[pending[len(set(held))]])
                continue
            self._done.update(before, members.keys() - self.fleeting)
            groups += [*before, members] if members else before
            pending[: len(near)] = [node for node in near if node not in self._done]
        return groups

    def _plain(self, near: Sequence[ArrayNode]) -> tuple[list[ArrayNode], _Members]:
        """The best stage that needs nothing fleeting, and the nodes to run before it."""
        sizes = dict.fromkeys(size for node in near if node in self.fusable for size in node.lengths)
        before, members = max(
            (self._grown(near, size) for size in (*sizes, None)), key=lambda found: _work(found[1])
        )
        if members and any(node in self.fusable and node.rank > 1 for node in before):
            return self._plain(before)  # they deserve a stage of their own
        return before, members

    def _grown(self, near: Sequence[ArrayNode], size: Expr | None) -> tuple[list[ArrayNode], _Members]:
        """The largest stage over an axis of this size that can start now, and the nodes to run before it."""
        before, members, known = list[ArrayNode](), _Members(), set(self._done)
        for node in near:
            loops = [loop for loop in self._cuts(node) if node.lengths[loop] == size]
            if not loops and all(array in known for array, _ in self._sources(node)):
                before.append(node)
                known.add(node)
            for loop in loops:
                if all(
                    array in known or members.get(array, -1) == axis
                    for array, axis in self._sources(node, loop)
                ):
                    members[node] = loop
                    break
        return before, members

    def _cuts(self, node: ArrayNode) -> list[int]:
        loops = list(range(len(node.lengths))) if node in self.fusable else []
        if node.op in (ops.VIEW, ops.WINDOW):
            loops = [loop for loop in loops if _passes_through(node, loop)]
        uncut = self._uncut if len(node.lengths) > 1 else None
        return [loop for loop in loops if loop != node.scanned and node.lengths[loop] != uncut]

    def _recomputing(self, near: Sequence[ArrayNode]) -> _Members:
        """The best stage around the first node whose fleeting operands can be worked out now."""
        for first in (
            node for node in near if any(array in self.fleeting for array, _ in self._sources(node))
        ):
            choices = [found for loop in self._cuts(first) if (found := self._attached(first, loop, {}))]
            for members, node in product(choices, (node for node in near if node is not first)):
                tried = (self._attached(node, loop, members) for loop in self._cuts(node))
                members |= next((new for new in tried if new and self._fits(new, members)), {})
            if choices:
                return max(choices, key=lambda members: (not _cuts_a_batch(members), _work(members)))
        return {}

    def _attached(self, node: ArrayNode, loop: int, members: _Members) -> _Members | None:
        """The node with the fleeting ones that it needs, if all that they read is there or is cut alike."""
        new: _Members = {}

        def attach(node: ArrayNode, loop: int) -> bool:
            new[node] = loop
            for array, axis in self._sources(node, loop):
                if array in members or array in new:
                    if members.get(array, new.get(array)) != axis:
                        return False
                elif array not in self._done and not (
                    array in self.fleeting and axis in self._cuts(array) and attach(array, axis or 0)
                ):
                    return False
            return True

        return new if attach(node, loop) else None

    def _fits(self, new: _Members, members: _Members) -> bool:
        """Whether they read a member, or are one node with rows of the same number."""
        lengths = {node.lengths[loop] for node, loop in (members | new).items()}
        return len(new) == len(lengths) == 1 or any(
            array in members for n in new for array, _ in self._sources(n)
        )


def _passes_through(view: ArrayNode, loop: int) -> bool:
    """Whether the loop runs along one whole axis of the array, and moves along no other."""
    return loop in axes_read(view)[0][1] and sum(loop in dict(pick.steps) for pick in view.detail) == 1


def _cuts_a_batch(members: _Members) -> bool:
    """Then a row would hold all the scores of a head."""
    return any(node.is_dense_product and loop in node.batch_loops for node, loop in members.items())


def _work(members: _Members) -> tuple[int, int]:
    """The stage that fuses most is best, and then one whose rows lie along the first axis."""
    return sum(8 ** len(node.lengths) for node in members), -sum(members.values())
