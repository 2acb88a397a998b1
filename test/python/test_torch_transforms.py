"""`mxlstm.torch` under derivatives of derivatives, transforms and checkpoints."""

import mxlstm
import mxlstm.torch
import numpy as np
import pytest
import torch
from session_models import normal, parse
from torch.autograd import forward_ad

W, R = (normal(1, 3, n, seed=n).astype(np.float64) / 2 for n in (2, 3))
X = torch.from_numpy(normal(4, 1, 2).astype(np.float64))


@pytest.fixture(scope="module")
def layer():
    graph = """g (double[4, 1, 2] x) => (double[4, 1, 1, 3] y) {
        y = RNN<hidden_size = 3>(x, w, r)
    }"""
    return mxlstm.torch.Module(parse(graph, w=W, r=R).SerializeToString())


def reference(x, w=None, r=None):
    w, r = (torch.from_numpy(W), torch.from_numpy(R)) if w is None else (w, r)
    h, rows = x.new_zeros(1, 3), []
    for row in x:
        rows.append(h := torch.tanh(row @ w[0].T + h @ r[0].T))
    return torch.stack(rows)[:, None]


pytestmark = pytest.mark.xdist_group("torch-transforms")


def test_gradcheck_and_gradgradcheck(layer):
    def call(x, w, r):
        return torch.func.functional_call(layer, {"weights.0": w, "weights.1": r}, x)

    inputs = [torch.as_tensor(a).clone().requires_grad_() for a in (X, W, R)]
    assert torch.autograd.gradcheck(call, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(call, inputs, check_fwd_over_rev=True)


def tangent_under_no_grad(f):
    with torch.no_grad(), forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(X, X.cos()))).tangent


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.autograd.functional.hessian(lambda x: f(x).sum(), X),
        lambda f: torch.autograd.functional.jvp(f, X, X.cos())[1],
        lambda f: torch.func.grad(lambda x: f(x).square().sum())(X),
        lambda f: torch.func.hessian(lambda x: f(x).sum())(X),
        lambda f: torch.func.vmap(f)(torch.stack([X, -2 * X])),
        tangent_under_no_grad,
    ],
)
def test_a_transform_gives_what_it_gives_in_pytorch(layer, transform):
    expected = transform(reference)
    assert expected.abs().max() > 0.01
    torch.testing.assert_close(transform(layer), expected)


def test_a_gradient_penalty_reaches_the_weights(layer):
    def penalise(f, weights):
        x = X.clone().requires_grad_()
        (slope,) = torch.autograd.grad(f(x).sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), weights)

    own = [torch.tensor(a, requires_grad=True) for a in (W, R)]
    expected = penalise(lambda x: reference(x, *own), own)
    torch.testing.assert_close(penalise(layer, list(layer.parameters())), expected)


def make_normaliser(**options):
    graph = """g (float[N, 3] x) => (float[N, 3] y) {
        spread = Identity(var)
        y = BatchNormalization(x, scale, bias, mean, spread)
    }"""
    names = ["mean", "scale", "var", "bias"]
    weights = {name: np.full(3, n + 1, np.float32) for n, name in enumerate(names)}
    return mxlstm.torch.Module(parse(graph, **weights).SerializeToString(), **options)


def test_running_statistics_are_buffers():
    layer = make_normaliser()
    assert list(layer.named_weights()) == ["scale", "bias"]
    assert [int(buffer[0]) for buffer in layer.buffers()] == [1, 3]
    layer(torch.full((5, 3), 4.0)).sum().backward()
    slopes = [float(weight.grad[0]) for weight in layer.parameters()]
    np.testing.assert_allclose(slopes, [5 * 3 / np.sqrt(3), 5], rtol=1e-5)


@pytest.mark.parametrize(
    "keys", [["mean", "scale", "var", "bias"], [f"weights.{n}" for n in range(4)]]
)
def test_a_checkpoint_has_the_models_names_or_the_first_releases(keys):
    network = torch.nn.Sequential(make_normaliser())
    values = [torch.full((3,), 10.0 + n) for n in range(4)]
    network.load_state_dict({f"0.{key}": value for key, value in zip(keys, values)})
    expected = dict(zip(["0.mean", "0.scale", "0.var", "0.bias"], values))
    torch.testing.assert_close(dict(network.state_dict()), expected)


def test_autocast_keeps_the_model_in_float32():
    layer, x = make_normaliser(), torch.full((2, 3), 4.0)
    with torch.autocast("cpu"):
        y = layer(x.bfloat16())
    torch.testing.assert_close(y, layer(x))


def test_a_lower_precision_is_refused():
    with pytest.raises(mxlstm.InvalidArgument, match="takes no precision"):
        make_normaliser(precision="int8")
