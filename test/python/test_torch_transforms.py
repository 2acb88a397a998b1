"""`mxlstm.torch` under derivatives of derivatives, transforms and checkpoints."""

import mxlstm
import mxlstm.torch
import numpy as np
import onnxruntime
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


BRANCHES = """g (float[2, 3] x, bool c) => (float[2, 2] y) {
    y = If(c) <then_branch = a () => (float[2, 2] p) {
        w = Constant <value = float[2, 3] {1, 2, 3, 4, 5, 6}> ()
        two = Constant <value = float {2}> ()
        bias = Constant <value = float[2] {1, -1}> ()
        turned = Transpose(w)
        product = MatMul(x, turned)
        sum = Add(product, bias)
        p = Pow(sum, two)
    }, else_branch = b () => (float[2, 2] q) <float[3, 2] v = {1, 0, 0, 1, 1, 1}> {
        q = MatMul(x, v)
    }> }"""


def test_weights_in_constants_and_branches_are_trained_and_saved(tmp_path):
    module = mxlstm.torch.Module(parse(BRANCHES).SerializeToString())
    weights = module.named_weights()
    assert list(weights) == ["w", "bias", "v"]
    x, c = torch.arange(6.0).reshape(2, 3) / 8, torch.tensor(True)
    expected = ((x @ weights["w"].T + weights["bias"]) ** 2).sum()
    gradients = torch.autograd.grad(expected, [weights["w"], weights["bias"]])
    module(x, c).sum().backward()
    torch.testing.assert_close((weights["w"].grad, weights["bias"].grad), gradients)

    torch.optim.SGD(module.parameters(), 0.01).step()
    module.save_onnx(tmp_path / "trained.onnx")
    saved = onnxruntime.InferenceSession(tmp_path / "trained.onnx")
    (y,) = saved.run(None, {"x": x.numpy(), "c": c.numpy()})
    torch.testing.assert_close(torch.from_numpy(y), module(x, c))
    assert abs(y.sum() - expected.item()) > 1


def test_a_checkpoint_from_before_constants_were_weights():
    model = parse("""g (float[1, 2] x) => (float[1, 2] y) <float[2] b = {0, 0}> {
        w = Constant <value = float[2, 2] {1, 2, 3, 4}> ()
        mask = Constant <value = float[2] {1, 0}> ()
        product = Gemm(x, w, b)
        y = Mul(product, mask) }""")
    module = mxlstm.torch.Module(model.SerializeToString())
    assert list(module.named_weights()) == ["b", "w"]
    module.load_state_dict({"weights.0": torch.tensor([5.0, 6.0])})
    assert module(torch.ones(1, 2)).tolist() == [[9, 0]]


def test_second_derivatives_beside_an_overridable_initializer():
    model = parse("""g (double[2] x, double[2] k) => (double[2] y)
        <double[2] w = {2, 3}, double[2] k = {5, 7}> {
        a = Mul(x, w)
        b = Sin(a)
        y = Mul(b, k) }""")
    x = torch.tensor([0.5, -1], dtype=torch.float64, requires_grad=True)
    for wrt in (["w"], []):
        module = mxlstm.torch.Module(model.SerializeToString(), wrt=wrt)
        assert torch.autograd.gradgradcheck(module, [x])
