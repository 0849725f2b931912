"""Code from formulas.

`lowering` turns index expressions into a `graph` of array operations, made stable as `value` explains.
`schedule` groups them into `stages`, by the roles that `fusing` gives them. `numpy_source` and `numba_source`
write those out, the second with the loops that `nests` plans.
"""

from derive.codegen.balancing import balanced
from derive.codegen.callables import build_function, module_source
from derive.codegen.restating import restated

__all__ = ["balanced", "build_function", "module_source", "restated"]
