import pickle
from itertools import permutations

import pytest
from sympy import S, exp

from derive.core.names import python_name
from derive.core.nodes import Delta, Entry, Index, Size, Total, free_indices, rename

n = Size("n")
i, j, k = (Index(letter, n) for letter in "ijk")


def x(index):
    return Entry("x", index)


def test_sums_that_differ_in_their_letter_are_equal():
    assert Total.over(x(i), i) - Total.over(x(k), k) == 0


def test_renaming_never_captures():
    total = Total.over(x(k) * Entry("y", i), k)
    assert rename(total, {i: k}) == Total.over(x(j) * Entry("y", k), j)
    assert free_indices(rename(total, {i: k})) == {k}


def test_a_bound_index_is_not_free():
    assert free_indices(exp(x(i)) / Total.over(exp(x(i)), i)) == {i}


def test_indices_over_different_sizes_differ():
    assert Index("i", n) != Index("i", Size("m"))


def test_delta():
    assert Delta(i, j) == Delta(j, i)
    assert (Delta(i, i), Delta(S(1), S(2))) == (1, 0)


def test_expressions_survive_pickling():
    expr = Total.over(x(k) * Delta(k, j), k) / n
    assert pickle.loads(pickle.dumps(expr)) == expr


def test_python_names():
    names = [r"\hat{y}", r"\lambda", "W^{[1]}", "W_{1}", r"\text{loss}", "a^{[L-1]}", r"\bar{z}^{[2]}", "x'"]
    expected = ["y_hat", "lambda_", "W1", "W_1", "loss", "a_L_minus_1", "z_bar2", "x_prime"]
    assert list(map(python_name, names)) == expected


@pytest.mark.parametrize("letters", ["".join(order) for order in permutations("abc")])
def test_new_letters_give_what_sympy_would_build(letters):
    def built(i, j, k):
        x, y, z = (Entry("x", index) for index in (i, j, k))
        return 2 * x * y**2 * exp(z - x) - (x + y + 1) / (z - y) + 3 * Delta(i, k) * z

    old, new = ([Index(letter, 3) for letter in each] for each in ("ijk", letters))
    assert rename(built(*old), dict(zip(old, new, strict=True))) == built(*new)
