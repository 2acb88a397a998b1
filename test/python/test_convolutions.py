"""Wide convolutions, with Winograd's transform and without, against float64."""

import mxlstm
import numpy as np
import pytest
import torch
from onnx_tools import make_model, normal

# The shapes of the image and the filter, the stride, the dilation and the groups.
CONVOLUTIONS = [
    ((2, 64, 14, 37), (72, 64, 3, 3), 1, 1, 1),
    ((1, 64, 201), (64, 64, 7), 1, 3, 1),
    ((1, 64, 403), (80, 64, 11), 1, 1, 1),
    ((1, 48, 403), (64, 48, 16), 4, 1, 1),
    ((1, 128, 9, 50), (128, 64, 5, 5), 1, 1, 2),
]


def open_session(w, rank, attributes="", **options):
    sizes = ", ".join(["N", "C", "H", "W"][:rank])
    model = make_model(f"y = Conv<{attributes}>(x, w)", f"float[{sizes}] x", w=w)
    return mxlstm.InferenceSession(model.SerializeToString(), **options)


@pytest.mark.parametrize(
    ("image", "kernel", "stride", "dilation", "groups"), CONVOLUTIONS
)
def test_error(image, kernel, stride, dilation, groups):
    x, w, dims = normal(*image), normal(*kernel), len(image) - 2
    attributes = f"""strides = {[stride] * dims}, dilations = {[dilation] * dims},
        pads = {[1] * 2 * dims}, group = {groups}"""
    session = open_session(w, x.ndim, attributes, shapes={"x": [*image[:-1], None]})
    # Only the transform of the outputs divides a position by the size of a tile.
    assert f"floordiv {4 * dilation}" in session.get_ir("optimized")
    convolve = getattr(torch, f"conv{dims}d")
    for length in image[-1], 18, 19, 20, 21:
        part = x[..., :length]
        operands = (torch.from_numpy(array).double() for array in (part, w))
        exact = convolve(*operands, None, stride, 1, dilation, groups).numpy()
        (y,) = session.run(None, {"x": part})
        np.testing.assert_allclose(y, exact, 0, 4e-6 * abs(exact).max())


@pytest.mark.parametrize(
    ("flags", "reach"), [([], range(36, 44)), (["--no-winograd"], range(38, 41))]
)
def test_how_far_a_nan_reaches(flags, reach):
    x = normal(1, 128, 100)
    x[0, 5, 40] = np.nan
    session = open_session(normal(128, 128, 3), 3, "group = 1", flags=flags)
    (y,) = session.run(None, {"x": x})
    assert np.isnan(y[0]).any(0).nonzero()[0].tolist() == list(reach)


def run(model, x):
    return mxlstm.InferenceSession(model.SerializeToString()).run(None, {"x": x})


def test_the_extremes_of_long_rows():
    model = make_model(
        """y = ReduceMax(x, #[1, 2]) y1 = ReduceMin(x, #[1, 2])
        t = Transpose<perm = [0, 2, 1]>(x) y2 = ReduceMin(t, #[1, 2])""",
        "float[N, 3, T] x",
    )
    x = -abs(normal(6, 3, 77))
    x[0], x[1, 0, 70], x[2, 1, 3], x[3, 2, 9] = -np.inf, -np.nan, np.inf, 2
    x[4, 2, 76] = np.nan
    least = x.min((1, 2), keepdims=True)
    np.testing.assert_equal(run(model, x), [x.max((1, 2), keepdims=True), least, least])


@pytest.mark.parametrize("length", [2, 16, 38, 75])
def test_a_pool_that_ends_a_chain_keeps_nans(length):
    w, x = normal(20, 1, 1, 1), normal(2, 1, 12, length)
    x[1, 0, 3, 1] = x[0, 0, 4, 0] = np.nan
    model = make_model(
        "c = Conv(x, w) y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c)",
        "float[N, 1, 12, T] x",
        w=w,
    )
    windows = (x * w.reshape(20, 1, 1))[..., : length // 2 * 2]
    expected = windows.reshape(2, 20, 6, 2, -1, 2).max((3, 5))
    np.testing.assert_equal(run(model, x), [expected])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("sign", [1, -1])
def test_top_k_keeps_the_order_of_ties(dtype, sign):
    x = np.round(normal(3, 500) * 2).astype(dtype)
    x[0, [7, 90, 300]], x[1, 40], x[2] = (np.inf, np.nan, np.inf), -np.inf, x[2] * 0
    model = make_model(
        f"y, y1 = TopK<largest = {int(sign > 0)}>(x, #[40])",
        {"float32": "float", "float64": "double"}.get(dtype, dtype) + "[N, T] x",
    )
    order = np.argsort(-sign * np.where(np.isnan(x), np.inf, x), kind="stable")[:, :40]
    np.testing.assert_equal(run(model, x), [np.take_along_axis(x, order, 1), order])
