"""A page speaks of whole matrices where its formula does, and of entries otherwise."""

from sympy import Expr

from derive.core.formula import Assumption, Definition
from derive.engine.matrix_form import matrix_equation, without_indices
from derive.engine.symmetry import is_symmetry
from derive.engine.worked import Worked


class Voice:
    def __init__(self, worked: Worked) -> None:
        self.worked, self.printer = worked, worked.printer
        self._whole = worked.given.notation.in_matrices
        self.in_matrices = any(d.name in self._whole for d in worked.given.needed([worked.value.name]))

    def bare(self, derivative: Expr) -> str:
        """∂L/∂W for ∂L/∂W_ij."""
        return self.printer(without_indices(derivative)[0])

    def is_whole(self, name: str) -> bool:
        """Whether a definition is shown in matrices: the user's as written, a helper's as the steps."""
        return name in self._whole or (self.in_matrices and name not in self.worked.given.defined)

    def definition(self, definition: Definition) -> str:
        is_whole = self.is_whole(definition.name)
        form = matrix_equation(definition.entry, definition.body, self.printer) if is_whole else None
        return form or self.printer.statement(definition)

    def assumption(self, assumption: Assumption) -> str:
        is_whole = self.in_matrices and is_symmetry(assumption, self.worked.given)
        form = matrix_equation(assumption.left, assumption.right, self.printer) if is_whole else None
        return form or self.printer.statement(assumption)
