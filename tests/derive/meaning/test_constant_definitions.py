import pytest

from derive.errors import FormulaError
from derive.meaning import read_formula


@pytest.mark.parametrize("space", [r"\mathbb{R}", r"\mathbb{R}^4"])
def test_a_constant_has_no_more_indices_than_its_declared_shape(space):
    with pytest.raises(FormulaError, match="another shape"):
        read_formula(rf"x \in {space}; x_{{ij}} = 2; L = \|x\|^2 w")
