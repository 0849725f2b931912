import numpy as np
import pytest

from derive import backward_pass
from derive.cli import main

torch = pytest.importorskip("torch")
F = torch.nn.functional


def tensors(case, dtype=torch.float64, device="cpu"):
    inputs = {w: torch.as_tensor(v, device=device) if np.ndim(v) else v for w, v in case.inputs.items()}
    moved = {
        w: torch.tensor(case.inputs[w], dtype=dtype, device=device, requires_grad=True)
        for w in case.gradients
    }
    return inputs | moved, moved


def pulled(function, case, dtype=torch.float64, device="cpu"):
    inputs, moved = tensors(case, dtype, device)
    output = function(**inputs)
    gradients = torch.autograd.grad(output, [*moved.values()], torch.as_tensor(case.upstream).to(output))
    return output.detach(), dict(zip(moved, gradients, strict=True))


def test_autograd(each, exported, assert_same):
    assert_same(each, *pulled(exported(each.layer, "torch").function, each))


def test_dtype_and_device_are_kept(each, exported):
    output, gradients = pulled(exported(each.layer, "torch").function, each, torch.float16, "meta")
    assert {(x.dtype, x.device.type) for x in (output, *gradients.values())} == {(torch.float16, "meta")}


@pytest.mark.parametrize("name", ["norm", "loss", "attention"])
def test_it_compiles_as_one_graph(name, example, exported, assert_same):
    function = exported((case := example(name)).layer, "torch").function
    assert_same(case, *pulled(torch.compile(function, fullgraph=True, backend="aot_eager"), case))


def test_half_precision_is_computed_in_float32(example, exported):
    x = torch.tensor([[-1000.0, 1000.0]], dtype=torch.float16)  # its squares overflow
    function = exported(example("norm").layer, "torch").function
    assert function(x=x, gamma=x.new_ones(2), beta=x.new_zeros(2), epsilon=1e-5).tolist() == [[-1, 1]]


def test_autocast_changes_nothing(example, exported):
    function = exported((case := example("attention")).layer, "torch").function
    with torch.autocast("cpu", torch.bfloat16):
        inside = pulled(function, case, torch.float32)
    torch.testing.assert_close(inside, pulled(function, case, torch.float32))


def test_a_scalar_may_be_a_number(example, exported):
    case = example("norm")
    inputs, moved = tensors(case)
    exported(case.layer, "torch").function(**inputs | {"epsilon": 0.1}).backward(torch.tensor(case.upstream))
    assert moved["x"].grad.numpy() == pytest.approx(case.gradients["x"], rel=1e-12)


def test_gradients_that_nobody_needs_are_skipped(example, exported):
    from torch.utils.flop_counter import FlopCounterMode

    case, counts = example("attention"), []
    for wanted in "QKV", "V":
        inputs = {word: x.requires_grad_(word in wanted) for word, x in tensors(case)[0].items()}
        output = exported(case.layer, "torch").function(**inputs)
        with FlopCounterMode(display=False) as counter:
            output.sum().backward()
        counts.append(counter.get_total_flops())
    assert 0 < counts[1] < counts[0] / 2  # two of five products: the scores again, and that for V


def test_what_was_not_derived_raises(exported):
    function = exported(backward_pass("y_i = a_i x_i^2", wrt="x"), "torch").function
    x = torch.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="second derivative"):
        torch.autograd.grad(function(a=torch.ones(2), x=x).sum(), x, create_graph=True)
    with pytest.raises(ValueError, match="DERIVED"):
        function(a=x, x=x).sum().backward()


def test_a_negative_label_raises(example, exported):
    with pytest.raises(RuntimeError, match="whole numbers"):
        exported(example("loss").layer, "torch").function(z=torch.ones(1, 200), y=torch.tensor([-100]))


def test_the_command_writes_a_module(tmp_path):
    assert main(["y_i = a x_i", "--format", "torch", "-o", str(path := tmp_path / "layer.py")]) == 0
    exec(path.read_text("utf-8"), module := {})
    assert module["function"](a=2.0, x=torch.ones(1)).tolist() == [2]


def test_a_transformer_block_trains_as_with_plain_autograd(example, exported):
    norm, attention, gate, loss = (
        exported(example(name).layer, "torch").function for name in ("norm", "attention", "gate", "loss")
    )
    ours = (
        lambda x, gamma, beta: norm(x=x, gamma=gamma, beta=beta, epsilon=1e-5),
        lambda q, k, v: attention(Q=q, K=k, V=v),
        lambda a, b: gate(a=a, b=b),
        lambda z, y: loss(z=z, y=y),
    )
    plain = (
        lambda x, gamma, beta: F.layer_norm(x, gamma.shape, gamma, beta),
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
        lambda a, b: F.gelu(a) * b,
        F.cross_entropy,
    )

    def curve(norm, attention, gate, loss, batch=4, length=6, width=8, words=7):
        random = torch.Generator().manual_seed(0)
        tokens = torch.randint(words, (batch, length + 1), generator=random)
        shapes = [
            (words, width),
            (2, width),
            (2, width),
            (width, 3 * width),
            (width, 4 * width),
            (2 * width, width),
        ]
        weights = [
            (torch.randn(s, generator=random, dtype=torch.float64) / 2).requires_grad_() for s in shapes
        ]
        table, gamma, beta, mixing, up, down = weights
        optimiser, losses = torch.optim.Adam(weights, 0.02), []
        for _ in range(40):
            x = table[tokens[:, :-1].flatten()]
            heads = (norm(x, gamma[0], beta[0]) @ mixing).view(batch, length, -1).chunk(3, -1)
            x = x + attention(*heads).flatten(0, 1)
            x = x + gate(*(norm(x, gamma[1], beta[1]) @ up).chunk(2, -1)) @ down
            value = loss(x @ table.T, tokens[:, 1:].flatten())
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            losses.append(value.item())
        return losses

    expected = curve(*plain)
    assert curve(*ours) == pytest.approx(expected, rel=1e-8) and expected[-1] < expected[0] / 3
