import copy
import pickle

from derive.core.memory import forget
from derive.core.nodes import Entry, Index, Size, Total


def built():
    index = Index("i", Size("n", ("i",)))
    return Total.over(Entry("x", index + 1) ** 2, index)


def test_equal_nodes_are_one_object_however_they_come_about():
    node = built()
    forget()
    assert built() is node
    assert pickle.loads(pickle.dumps(node)) is node
    assert copy.deepcopy(node) is node
    assert node != Total.over(Entry("x", index := Index("i", Size("n"))), index)
