"""The kernels of `derive/functions.py`, one for each derived result."""

from collections.abc import Sequence
from pathlib import Path

from sympy import log

from derive.codegen.kernel import NUMPY, Kernel
from derive.codegen.python_text import definition, docstring
from derive.codegen.variables import Variables
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.nodes import Entry
from derive.derivation import differentiate
from derive.document import unicode_math

# Each row n is one example.
_SOFTMAX = r"z \in \mathbb{R}^{m \times C}; p_{ni} = \frac{e^{z_{ni}}}{\sum_k e^{z_{nk}}}"
_LOSS = _SOFTMAX + r"; \text{loss}_n = -\sum_i y_{ni} \log p_{ni}"
_SUM = _LOSS + r"; L = \sum_n \text{loss}_n"
_COST = _LOSS + r"; J = \frac{1}{m} \sum_n \text{loss}_n"
_SUMS_TO_ONE = r"\sum_i y_{ni} = 1"
_LAYER = r"z_{ni} = \sum_d W_{id} a_{nd} + b_i; L = \sum_n \sum_i \text{dz}_{ni} z_{ni}"

PATH = Path(__file__).parents[1] / "functions.py"
_MARK = "# What follows is generated from derived results by `python -m derive.ready_made`. Do not edit it."


def functions_source() -> str:
    """The file as it should be: its argument handling as it stands, then the kernels."""
    # The examples are independent, so the gradient of their sum holds the gradient of each.
    summed, one_hot_summed = (differentiate(_SUM, wrt="z", assume=facts) for facts in ((), _SUMS_TO_ONE))
    cost, one_hot_cost = (differentiate(_COST, wrt="z", assume=facts) for facts in ((), _SUMS_TO_ONE))
    jacobian = differentiate(_SOFTMAX, wrt="z")
    layer = {name: differentiate(_LAYER, wrt=name) for name in ("W", "b", "a")}
    p = jacobian.value
    n, i, _, j = jacobian.derivative.entry.indices
    log_p = Definition(Entry(r"\text{logs}", *p.entry.indices), log(p.entry))
    within_example = Definition(Entry(r"\text{jacobian}", n, i, j), jacobian.derivative.at(n, i, n, j))
    layer_grads = [
        Definition(Entry(rf"\text{{d{name}}}", *d.derivative.entry.indices), d.derivative.body)
        for name, d in layer.items()
    ]
    kernels = [
        *_kernel("_softmax", jacobian.formula, [p]),
        *_kernel("_log_softmax", jacobian.formula, [log_p]),
        *_kernel("_softmax_jacobian", jacobian.formula, [within_example]),
        *_kernel("_cross_entropy", summed.formula, [summed.formula.defined[r"\text{loss}"]]),
        *_kernel("_cross_entropy_grad", summed.formula, [summed.derivative]),
        *_kernel("_cost_and_grad", cost.formula, [cost.value, cost.derivative]),
        *_kernel("_one_hot_grad", one_hot_summed.formula, [one_hot_summed.derivative]),
        *_kernel(
            "_one_hot_cost_and_grad", one_hot_cost.formula, [one_hot_cost.value, one_hot_cost.derivative]
        ),
        *_kernel("_linear_grads", layer["W"].formula, layer_grads),
    ]
    head, mark, _ = PATH.read_text("utf-8").partition(_MARK)
    return "\n\n\n".join([head + mark, *kernels]) + "\n"


def _kernel(name: str, formula: Formula, outputs: Sequence[Definition]) -> list[str]:
    """A function of checked matrices, after the stages that it calls."""
    kernel, variables = Kernel(formula, outputs, NUMPY), Variables(name)
    parameters = [f"{variables.input(given)}: Any" for given in kernel.inputs]
    stages, statements, results = kernel.source(variables)
    head = []
    if stages:
        head.append(f"{', '.join(map(variables.size, formula.inputs['z'].shape))} = z.shape")
    if any("dtype" in statement for statement in statements):
        head.append("dtype = z.dtype.type")
    equations = [unicode_math(Printer(formula).statement(output)) for output in outputs]
    body = [docstring([*equations, ""] if len(equations) > 1 else equations), *head, *statements]
    body.append(f"return {', '.join(results)}")
    return [*stages, definition(name, parameters, body, " -> Any")]
