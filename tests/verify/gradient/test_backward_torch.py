"""check_backward on PyTorch's functions and Modules."""

import pytest

from verify import check_backward
from verify.gradient import InputError

torch = pytest.importorskip("torch")
nn, F, randn = torch.nn, torch.nn.functional, torch.randn


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def rms_norm(divisor=0, gain=1.0, inside=None):
    class RMSNorm(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight, eps):
            h = x.to(inside or x.dtype)
            r = (h.pow(2).mean(-1, keepdim=True) + eps).rsqrt()
            ctx.save_for_backward(h * r, weight, r)
            return (h * r).to(x.dtype) * weight

        @staticmethod
        def backward(ctx, dy):
            u, weight, r = ctx.saved_tensors
            g = dy * weight
            dx = r * (g - u * (g * u).sum(-1, keepdim=True) / (u.shape[-1] - divisor))
            return dx, gain and gain * (dy * u).sum(0), None

    return RMSNorm


class Block(nn.Module):
    def __init__(self, norm):
        super().__init__()
        self.linear, self.batch_norm, self.dropout = nn.Linear(6, 16), nn.BatchNorm1d(16), nn.Dropout(0.3)
        self.gain, self.norm = nn.Parameter(randn(16)), norm
        self.calls, self.history, self.total = 0, [], torch.zeros(())

    def forward(self, x):
        self.calls += 1
        self.total += 1
        self.history.append(x)
        self.last = self.dropout(self.batch_norm(self.linear(x)).relu_())
        return self.norm.apply(self.last, self.gain, 1e-5)


@pytest.mark.parametrize("inside", [None, torch.float32])
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
def test_function(dtype, inside):
    inputs = randn(8, 16).to(dtype), randn(16).to(dtype), 1e-5
    assert check_backward(rms_norm(inside=inside), *inputs)
    for slip, name in (({"divisor": 4}, "x"), ({"gain": 1.01}, "weight")):
        result = check_backward(rms_norm(**slip, inside=inside).apply, *inputs)
        assert (result.verdict, result.parameter) == ("wrong", name)


def test_float32_inputs_are_checked_as_sharply_as_float64_allows():
    assert check_backward(rms_norm(divisor=1), randn(32, 1024), randn(1024), 1e-5).verdict == "wrong"


def test_module_names_the_parameter():
    assert check_backward(Block(rms_norm()), randn(8, 6))
    result = check_backward(nn.Sequential(Block(rms_norm(gain=0.5))), randn(8, 6))
    assert (result.verdict, result.parameter) == ("wrong", "0.gain")
    assert "2 times too small" in result.cause


@pytest.mark.parametrize("how", ["autograd", "method", "explicit", "raises"])
def test_module_is_left_as_it_was_found(how):
    block, x = Block(rms_norm()), randn(8, 6, requires_grad=True)
    block.gain.grad = gradient = torch.ones(16)
    pending = block.linear(x).sum()
    before = {
        name: (t, t.data_ptr(), t.detach().clone()) for name, t in block.state_dict(keep_vars=True).items()
    }
    state = torch.get_rng_state()
    if how == "raises":
        with pytest.raises(RuntimeError, match="shapes"):
            check_backward(block, x.T)
    else:
        backward = (lambda g, x: x) if how == "explicit" else None
        check_backward(block.forward if how == "method" else block, x, backward=backward)
    for name, tensor in block.state_dict(keep_vars=True).items():
        original, address, values = before[name]
        assert tensor is original and tensor.data_ptr() == address and torch.equal(tensor, values)
    assert block.gain.grad is gradient and block.linear.weight.grad is None and x.grad is None
    assert (block.calls, block.history, block.total, block.training) == (0, [], 0, True)
    assert not hasattr(block, "last")
    assert torch.equal(torch.get_rng_state(), state)
    pending.backward()
    assert torch.equal(block.linear.bias.grad, torch.full((16,), 8.0))


def tied():
    model = nn.Sequential(nn.Embedding(7, 4), nn.Linear(4, 7))
    model[1].weight = model[0].weight
    model[1].bias.requires_grad_(False)
    return model, torch.tensor([1, 1, 5])


RIGHT = {
    "transformer": lambda: (nn.TransformerEncoderLayer(8, 2, 16), randn(4, 2, 8)),
    "packed lstm": lambda: (nn.LSTM(3, 4), nn.utils.rnn.pack_padded_sequence(randn(4, 2, 3), [4, 2])),
    "tied and frozen": tied,
    "scripted": lambda: (torch.jit.script(nn.Linear(4, 3)), randn(2, 4)),
    "float32 only": lambda: (lambda x: (x @ torch.ones(4, 3).tril()).tanh(), randn(2, 4)),
    "class weights": lambda: (F.cross_entropy, randn(6, 3), torch.arange(6) % 3, torch.rand(3)),
    "indices too": lambda: (lambda x: x.sort(1), randn(3, 5)),
    "ties": lambda: (lambda x: F.max_pool2d(x, 2), torch.randint(3, (1, 6, 6)).float()),
    "complex": lambda: (lambda z: torch.fft.fft(z * z), randn(4, dtype=torch.cfloat)),
    "in place": lambda: (torch.tanh_, randn(5)),
    "list": lambda: (torch.cat, [randn(3), randn(2)]),
    "shape from values": lambda: (lambda x: x[x > 0] ** 2, randn(12)),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("name", RIGHT)
def test_what_autograd_does_itself_is_right(name):
    result = check_backward(*RIGHT[name]())
    assert result, result


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_with_gradients_switched_off(mode):
    layer = nn.Linear(3, 2)
    with mode():
        assert check_backward(layer, randn(3))


def test_a_missing_gradient_is_wrong_unless_the_input_is_marked_as_constant():
    x, weight = randn(4, 5), randn(5)
    assert "no gradient for weight" in check_backward(rms_norm(gain=None), x, weight, 1e-5).cause
    x.requires_grad_()
    assert "held constant" in str(result := check_backward(rms_norm(gain=None), x, weight, 1e-5)) and result
    assert check_backward(rms_norm(gain=2), x, weight, 1e-5).verdict == "wrong"


def test_detached_outputs():
    result = check_backward(lambda x: (x.sin(), x.mean().detach()), randn(5))
    assert result and "output[1]" in str(result)
    assert check_backward(lambda x: x.detach().sin(), randn(5)).verdict == "wrong"


def test_a_mask_that_is_drawn_again_is_wrong():
    class Dropout(torch.autograd.Function):
        forward = backward = staticmethod(lambda ctx, x: x * (torch.rand(x.shape) > 0.5))

    assert check_backward(Dropout, randn(30)).verdict == "wrong"


def test_wrong_shape():
    class Sum(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.sum(1))
        backward = staticmethod(lambda ctx, g: g)

    assert check_backward(Sum, randn(3, 4)).cause == "a wrong shape"


def test_lazy_module_is_refused():
    with pytest.raises(InputError, match="Run the module once"):
        check_backward(nn.LazyLinear(3), randn(2, 4))


def test_a_float32_layer_with_very_many_kinks():
    result = check_backward(nn.Sequential(nn.Linear(4, 1000), nn.ReLU(), nn.Linear(1000, 2)), randn(300, 4))
    assert result and result.sensitivity < 0.001


def test_an_infinite_slope_is_inconclusive():
    assert check_backward(torch.sqrt, torch.arange(3.0)).verdict == "inconclusive"
