"""Moving numbers so that a layer's arithmetic is quick. There is no calculus here.

Images are ``(height, width, channels, n)``. im2col is the usual name for laying out
each patch of an image as a column, which makes a convolution a matrix product.
"""

from itertools import product

import numpy as np

from skdigits._images import rows_per_chunk
from skdigits.architecture import Convolution

# Up to this many multiplications, OpenBLAS works on matrices where they lie, unpacked.
_SMALL_PRODUCT = 1e6


def im2col(x: np.ndarray, layer: Convolution) -> np.ndarray:
    """Return the patch at each place, as ``(rows, columns, kh * kw * channels, n)``.

    Only strips of the kernel's width are copied. Within a strip each patch is one run
    of memory, which overlaps the next, so the patches are a view.
    """
    (kh, kw), (sh, sw) = layer.window
    padded_shape, inside = _padding(x.shape, layer)
    if padded_shape != x.shape:
        padded = np.zeros(padded_shape, x.dtype)
        padded[inside] = x
        x = padded
    height, width, channels, n = x.shape
    rows, columns = (height - kh) // sh + 1, (width - kw) // sw + 1
    x = np.ascontiguousarray(x)
    down, across, *pixel = x.strides
    shape, steps = (columns, height, kw * channels, n), (sw * across, down, *pixel)
    strips = np.ndarray(shape, x.dtype, x, 0, steps).copy()
    across, down, *pixel = strips.strides
    shape, steps = (rows, columns, kh * kw * channels, n), (sh * down, across, *pixel)
    return np.ndarray(shape, x.dtype, strips, 0, steps)


def times_rows(W: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return ``W.T @ x``. BLAS is slow with both transposed, as the pixels come."""
    if x.flags.c_contiguous or W.size * x.shape[1] <= _SMALL_PRODUCT:
        return W.T @ x
    return np.ascontiguousarray((x.T @ W).T)


def times_patches(W: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """Return ``W.T @ patches``."""
    if patches.shape[-1] == 1:
        # A single image has no batch to fill a matrix product, so a row's places do.
        return (patches[..., 0] @ W)[..., None]
    (depth, filters), (rows, columns, _, n) = W.shape, patches.shape
    for groups in (1, 2, 4):
        if filters % groups == 0 and depth * filters * n <= groups * _SMALL_PRODUCT:
            z = W.T.reshape(groups, -1, depth) @ patches[:, :, None]
            return z.reshape(rows, columns, filters, n)
    return W.T @ patches


def sum_over_places(patches: np.ndarray, delta: np.ndarray, out: np.ndarray) -> None:
    """Sum ``patches @ delta.T`` over all places, in pieces that stay in the cache."""
    rows, columns, filters, n = delta.shape
    is_deep = out.shape[2] > 8
    dW = out.reshape(len(out) if is_deep else 1, -1, filters)
    dW[:] = 0
    lines = patches.reshape(rows, columns, *dW.shape[:2], n)
    at_once = rows_per_chunk(columns * dW.size)
    for band in (slice(i, i + at_once) for i in range(0, rows, at_once)):
        transposed = delta[band, :, None].mT
        products = lines[band] @ (transposed.copy() if is_deep else transposed)
        dW += products.sum(axis=(0, 1))


def col2im(
    kernel: np.ndarray, delta: np.ndarray, shape: tuple[int, ...], layer: Convolution
) -> np.ndarray:
    """Add the patches ``W @ delta`` up into images of ``shape``, where they lie."""
    (kh, kw), (sh, sw) = layer.window
    padded_shape, inside = _padding(shape, layer)
    rows, columns = delta.shape[:2]
    dx = np.zeros(padded_shape, delta.dtype)
    for i, j in product(range(kh), range(kw)):
        under = dx[i : i + sh * rows : sh, j : j + sw * columns : sw]
        under += kernel[i, j] @ delta
    return dx[inside]


def windows(x: np.ndarray, size: tuple[int, int]) -> list[np.ndarray]:
    """Return a view for each place in a pooling window, across all windows."""
    height, width = (side // n * n for side, n in zip(x.shape, size, strict=False))
    return [
        x[i : height : size[0], j : width : size[1]]
        for i, j in product(range(size[0]), range(size[1]))
    ]


def empty_windows(x: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return an array like ``x`` whose windows are yet to be filled. The rest is 0."""
    dx = np.empty_like(x)
    dx[len(x) // size[0] * size[0] :] = 0
    dx[:, x.shape[1] // size[1] * size[1] :] = 0
    return dx


def per_channel(values: np.ndarray, n: int) -> np.ndarray:
    """Repeat each channel's value along the batch, which keeps NumPy's runs long."""
    return values[:, None].repeat(n, axis=1)


def channel_sums(x: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
    """Sum ``x``, or its product with ``times``, over all axes but the channels."""
    sums = x if times is None else np.vecdot(x, times)[..., None]
    return np.add.reduce(sums, axis=tuple(range(x.ndim - 2))).sum(axis=1)


def _padding(
    shape: tuple[int, ...], layer: Convolution
) -> tuple[tuple[int, ...], tuple[slice, slice]]:
    """Return the shape with its margins of zeros, and the images' place in that."""
    (top, bottom), (left, right) = layer.margins(shape)
    height, width, *rest = shape
    inside = slice(top, top + height), slice(left, left + width)
    return (top + height + bottom, left + width + right, *rest), inside
