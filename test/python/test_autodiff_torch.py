"""`mxlstm.torch` against PyTorch's own layers, and under its optimisers."""

import os

import mxlstm
import mxlstm.torch
import numpy as np
import pytest
import torch
from session_models import feed, parse, recurrent

# Where PyTorch keeps each of ONNX's gates.
ORDER = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}


def to_onnx_layout(kind, tensors):
    """Takes the parameters of two bidirectional layers, or their gradients."""
    gates = [
        np.concatenate(
            [np.split(t.detach().numpy(), len(ORDER[kind]))[i] for i in ORDER[kind]]
        )
        for t in tensors
    ]
    biases = [np.concatenate(pair) for pair in zip(gates[2::4], gates[3::4])]
    return {
        f"{name}.{layer}": np.stack(arrays[2 * layer : 2 * layer + 2])
        for name, arrays in {"w": gates[0::4], "r": gates[1::4], "b": biases}.items()
        for layer in range(2)
    }


def assert_close(found, expected):
    expected = np.asarray(expected)
    assert np.abs(found.detach().numpy() - expected).max() <= 1e-4 * abs(expected).max()


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_stacked_bidirectional_ragged(kind):
    torch.manual_seed(0)
    theirs = getattr(torch.nn, kind)(5, 19, 2, bidirectional=True)
    reset = ", linear_before_reset = 1" if kind == "GRU" else ""
    layer = f'{kind}<direction = "bidirectional" {reset}>'
    graph = f"""stack (float[T, N, 5] x, int32[N] n) => (float[T, N, 2, 19] y) {{
        flat = Constant<value = int64[3] {{0, 0, 38}}>()
        a = {layer}(x, "w.0", "r.0", "b.0", n)
        b = Transpose<perm = [0, 2, 1, 3]>(a)
        c = Reshape(b, flat)
        d = {layer}(c, "w.1", "r.1", "b.1", n)
        y = Transpose<perm = [0, 2, 1, 3]>(d)
    }}"""
    model = parse(graph, **to_onnx_layout(kind, theirs.parameters()))
    ours = mxlstm.torch.Module(model.SerializeToString())

    x = torch.randn(9, 7, 5, requires_grad=True)
    lengths = torch.tensor([9, 1, 4, 9, 2, 7, 3], dtype=torch.int32)
    rnn = torch.nn.utils.rnn
    packed = rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
    expected = rnn.pad_packed_sequence(theirs(packed)[0])[0]
    d_x, *rest = torch.autograd.grad(expected.sin().sum(), [x, *theirs.parameters()])

    y = ours(x, n=lengths).flatten(2)
    y.sin().sum().backward()
    assert_close(y, expected.detach())
    assert_close(x.grad, d_x)
    for name, gradient in to_onnx_layout(kind, rest).items():
        assert_close(ours.named_weights()[name].grad, gradient)


def make_module():
    return mxlstm.torch.Module(recurrent().SerializeToString(), backend="loops")


def train(module, seeds):
    optimizer = torch.optim.SGD(module.parameters(), lr=0.3, momentum=0.9)
    for _ in range(5):
        optimizer.zero_grad()
        for seed in seeds:
            y, _ = module(*map(torch.from_numpy, feed(seed=seed).values()))
            (y.square().mean() / len(seeds)).backward()
        optimizer.step()


def train_replica(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group(
        "gloo", f"file://{folder}/store", rank=rank, world_size=2
    )
    module = make_module()
    train(torch.nn.parallel.DistributedDataParallel(module), [rank])
    module.save_onnx(folder / f"{rank}.onnx")
    torch.distributed.destroy_process_group()


def test_two_processes_reach_the_weights_of_one(tmp_path):
    alone = make_module()
    start = alone.named_weights()["r"].detach().clone()
    train(alone, [0, 1])
    assert not torch.allclose(alone.named_weights()["r"], start, atol=1e-2)

    torch.multiprocessing.spawn(train_replica, (tmp_path,), nprocs=2)
    for rank in range(2):
        replica = mxlstm.torch.Module(tmp_path / f"{rank}.onnx", backend="loops")
        torch.testing.assert_close(replica.state_dict(), alone.state_dict())


def test_inference_and_wrong_inputs():
    module = make_module()
    x, h = map(torch.from_numpy, feed().values())
    with torch.no_grad():
        plain = module(h=h, x=x)
    torch.testing.assert_close(plain, module(x, h))
    with pytest.raises(mxlstm.InvalidArgument, match=r"takes the inputs \['x', 'h'\]"):
        module(x, x=x)
