"""How NumPy, PyTorch and JAX differ, and the helper functions that a module for each may need.

A function of the table that NumPy calls `np.f` or `scipy.special.f` has that name in the others too, unless
it is `renamed` here. For a special function that a framework is not known to have, a module calls SciPy.
"""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

from derive.codegen.python_text import called_by
from derive.runtime.namespace import source_of


@dataclass(frozen=True)
class Framework:
    name: str
    module: str  # what stands for `np`
    special: str  # and for `scipy.special`
    tables: tuple[str, ...]  # of helpers.toml. A later one overrides an earlier one
    renamed: Mapping[str, str]
    own_special: tuple[str, ...] | None = None  # the functions in `special`, unless it is SciPy

    @property
    def as_array(self) -> str:
        return "torch.as_tensor" if self.name == "torch" else f"{self.module}.asarray"

    @cached_property
    def helpers(self) -> dict[str, str]:
        tables = tomllib.loads(files(__package__).joinpath("helpers.toml").read_text("utf-8"))
        return {
            name: self.spelled(text.strip()) for table in self.tables for name, text in tables[table].items()
        }

    def spelled(self, code: str) -> str:
        """Code that is written for NumPy, but with PyTorch's `device`, in this framework's words."""
        code = re.sub(r"(?<![\w.])np\.", f"{self.module}.", code)
        if self.name == "torch":
            return code.replace(".transpose(", ".permute(").replace(".astype(", ".to(")
        return re.sub(r", device=[\w.]+", "", code)

    def function(self, in_numpy: str) -> str:
        module, _, name = in_numpy.rpartition(".")
        if self.own_special and module == "scipy.special" and name not in self.own_special:
            return self.renamed.get(in_numpy) or f'through_scipy("{name}")'
        return self.renamed.get(in_numpy) or in_numpy.replace("scipy.special", self.special)

    def helpers_of(self, definitions: Iterable[str]) -> list[str]:
        """The source of those that the definitions call, directly or not."""
        return called_by(definitions, lambda word: self.helpers.get(word) or self._from_runtime(word))

    def _from_runtime(self, word: str) -> str:
        source = source_of(word)
        assert not source or self.name == "numpy", f"helpers.toml lacks {word} for {self.name}"
        return source


_IN_BOTH = {"log1p": "np.log1p", "logaddexp": "np.logaddexp", "order_of": "np.argsort"}
_IN_TORCH = {
    "np.power": "np.pow",
    "np.rint": "np.round",
    "sigmoid": "torch.sigmoid",
    "polygamma": "torch.special.polygamma",
    "scipy.special.gamma": "gamma_function",
    "scipy.special.ndtr": "normal_cdf",
}
_TORCH_SPECIAL = "erf", "erfc", "erfcx", "gammaln", "digamma"
_JAX_SPECIAL = *_TORCH_SPECIAL, "gamma", "ndtr"
_IN_JAX = {"sigmoid": "jax.nn.sigmoid", "softplus": "jax.nn.softplus"}
FRAMEWORKS = {
    framework.name: framework
    for framework in (
        Framework("numpy", "np", "scipy.special", ("all", "numpy"), _IN_BOTH),
        Framework(
            "torch", "torch", "torch.special", ("all", "both", "torch"), _IN_BOTH | _IN_TORCH, _TORCH_SPECIAL
        ),
        Framework(
            "jax", "jnp", "jax.scipy.special", ("all", "both", "jax"), _IN_BOTH | _IN_JAX, _JAX_SPECIAL
        ),
    )
}
