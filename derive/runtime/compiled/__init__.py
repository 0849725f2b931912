"""The language of compiled stages: Python that runs once, and writes LLVM's instructions as it does.

A `for` over `steps` or `lanes` writes a loop, and arithmetic on a `Numeric` writes an instruction. The
vectors are explicit, so no loop depends on a compiler seeing that it can be vectorised. Numba compiles the
result, keeps it on disk and passes it the arrays.
"""
