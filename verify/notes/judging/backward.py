"""`dW = dZ A^T`, where each d-name is the gradient of a loss that the step does not mention."""

from verify.notes.judging.history import History, Judgement
from verify.notes.judging.steps import test
from verify.notes.meaning.terms import Term, name, node, rewrite
from verify.notes.numeric.claim import Claim

_LOSS = name("the loss")
_SLIPS = ("sign", "index", "exponent", "transpose")  # not factors: authors differ on where the 1/m goes


def as_backward_step(history: History, claim: Claim, head: Term) -> Judgement | None:
    """None unless the step breaks the chain rule, and one edit mends that."""

    def spelled_out(part: Term) -> Term | None:
        if part.is_variable and part.label.startswith("d") and part.label[1:] in claim.outline.uses:
            return node("derivative", _LOSS, part._replace(label=part.label[1:]))
        return None

    left, right = spelled_out(head), rewrite(claim.right, spelled_out)
    if left is None or right == claim.right:
        return None
    chain_rule = Claim(claim.outline, claim.step, left, right)
    result = test(chain_rule, (1,), history.habit)
    is_slip = result.repair and result.repair.edit.kind in _SLIPS and not result.success
    return history.decided(chain_rule, result) if is_slip else None
