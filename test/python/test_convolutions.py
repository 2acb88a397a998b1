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


def test_the_maximum_of_a_long_row():
    model = make_model("y = ReduceMax(x, #[1])", "float[N, T] x")
    x = -abs(normal(5, 77))
    x[0], x[1, 70], x[2, 3], x[3, 9] = -np.inf, -np.nan, np.inf, 2
    (y,) = mxlstm.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    np.testing.assert_array_equal(y, x.max(1, keepdims=True))


def test_a_window_that_slides_along_the_vector_and_the_rows():
    model = make_model(
        """t = Transpose<perm = [0, 1, 3, 2]>(x) p = MaxPool<kernel_shape = [3, 3]>(t)
        y = Transpose<perm = [0, 1, 3, 2]>(p)""",
        "float[1, 1, 40, 18] x",
    )
    x = normal(1, 1, 40, 18)
    (y,) = mxlstm.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    np.testing.assert_array_equal(y, torch.max_pool2d(torch.from_numpy(x), 3, 1))
