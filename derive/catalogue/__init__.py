"""Well-known formulas, one TOML file each. The files hold no result: the engine derives them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from derive.derivation import Derivation, differentiate
from derive.layer import Layer, backward_pass


@dataclass(frozen=True)
class Item:
    name: str
    title: str
    about: str  # with math between dollar signs
    source: str
    derivatives: list[list[str]]  # the `wrt` of each, the main one first; if several, one input each
    assume: str = ""

    def derive(
        self, wrt: Sequence[str] = (), of: str | None = None, assume: Sequence[str] = ()
    ) -> list[Derivation]:
        """Its own derivatives, or only the one by `wrt`. `assume` adds to its own assumption."""
        wanted = [wrt] if wrt else self.derivatives
        return [differentiate(self.source, each, of, [self.assume, *assume]) for each in wanted]

    def together(self, of: str | None = None, assume: Sequence[str] = ()) -> Derivation | Layer:
        """Its own derivatives in one pass, which shares their steps."""
        if len(self.derivatives) == 1:
            return self.derive((), of, assume)[0]
        return backward_pass(self.source, [name for (name,) in self.derivatives], of, [self.assume, *assume])


def items() -> dict[str, Item]:
    paths = {
        path.name.removesuffix(".toml"): path
        for path in files(__name__).iterdir()
        if path.name.endswith(".toml")
    }
    return {name: Item(name, **tomllib.loads(paths[name].read_text("utf-8"))) for name in sorted(paths)}
