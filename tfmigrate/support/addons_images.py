"""The image ops of TensorFlow Addons. Most take a batch, one image, or one without channels."""

from typing import Any

import tensorflow as tf


def _as_batch(function: Any, images: Any) -> Any:
    """Apply a function of a batch with channels, and give its result the axes that the images have."""
    images = tf.convert_to_tensor(images)
    rank, shape = tf.rank(images), tf.shape(images)
    if images.shape.rank is None:
        before, after = tf.cast(rank < 4, "int32"), tf.cast(rank == 2, "int32")
        batch = tf.reshape(images, tf.pad(shape, [[before, after]], constant_values=1))
        result = function(tf.ensure_shape(batch, [None] * 4))
        return tf.reshape(result, tf.shape(result)[before : 4 - after])
    if images.shape.rank == 2:
        return function(images[None, ..., None])[0, ..., 0]
    return function(images[None])[0] if images.shape.rank == 3 else function(images)


def transform(
    images: Any,
    transforms: Any,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    output_shape: Any = None,
    name: Any = None,
    fill_value: Any = 0.0,
) -> Any:
    """Each row of eight numbers, or a function of the height and width that gives them, maps outputs to inputs."""

    def warp(batch: Any) -> Any:
        size = tf.shape(batch)[1:3]
        rows = transforms(size[0], size[1]) if callable(transforms) else transforms
        result = tf.raw_ops.ImageProjectiveTransformV3(
            images=batch,
            transforms=tf.reshape(tf.cast(rows, "float32"), (-1, 8)),
            output_shape=size if output_shape is None else output_shape,
            fill_value=tf.cast(fill_value, "float32"),
            interpolation=interpolation.upper(),
            fill_mode=fill_mode.upper(),
        )
        return tf.ensure_shape(result, batch.shape) if output_shape is None else result

    return _as_batch(warp, images)


def angles_to_projective_transforms(angles: Any, image_height: Any, image_width: Any, name: Any = None) -> Any:
    angles = tf.reshape(tf.cast(angles, "float32"), (-1,))
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    y, x = [(tf.cast(it, "float32") - 1) / 2 for it in (image_height, image_width)]
    return tf.stack([cos, -sin, x - (cos * x - sin * y), sin, cos, y - (sin * x + cos * y), zero, zero], 1)


def translations_to_projective_transforms(translations: Any, name: Any = None) -> Any:
    x, y = tf.unstack(tf.reshape(tf.cast(translations, "float32"), (-1, 2)), axis=1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    return tf.stack([one, zero, -x, zero, one, -y, zero, zero], 1)


def compose_transforms(transforms: Any, name: Any = None) -> Any:
    product = tf.eye(3)
    for rows in transforms:
        rows = tf.reshape(tf.cast(rows, "float32"), (-1, 8))
        product @= tf.reshape(tf.pad(rows, [[0, 0], [0, 1]], constant_values=1), (-1, 3, 3))
    flat = tf.reshape(product, (-1, 9))
    return flat[:, :8] / flat[:, 8:]


def rotate(
    images: Any,
    angles: Any,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    name: Any = None,
    fill_value: Any = 0.0,
) -> Any:
    """Counterclockwise, by radians."""

    def rows(height: Any, width: Any) -> Any:
        return angles_to_projective_transforms(angles, height, width)

    return transform(images, rows, interpolation, fill_mode, fill_value=fill_value)


def translate(
    images: Any,
    translations: Any,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    name: Any = None,
    fill_value: Any = 0.0,
) -> Any:
    rows = translations_to_projective_transforms(translations)
    return transform(images, rows, interpolation, fill_mode, fill_value=fill_value)


def _filled(image: Any, rows: Any, replace: Any) -> Any:
    image = tf.convert_to_tensor(image)
    is_inside = transform(tf.ones_like(image), rows) != 0
    return tf.where(is_inside, transform(image, rows), tf.cast(replace, image.dtype))


def translate_xy(image: Any, translate_to: Any, replace: Any) -> Any:
    return _filled(image, translations_to_projective_transforms(translate_to), replace)


def shear_x(image: Any, level: Any, replace: Any) -> Any:
    return _filled(image, [1.0, level, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0], replace)


def shear_y(image: Any, level: Any, replace: Any) -> Any:
    return _filled(image, [1.0, 0.0, 0.0, level, 1.0, 0.0, 0.0, 0.0], replace)


def _twice(value: Any) -> Any:
    return tuple(value) if isinstance(value, (list, tuple)) else (value, value)


def _filtered(image: Any, size: Any, padding: str, constant_values: Any, function: Any) -> Any:
    """Pad so that the function, which gets floats, leaves the image its size."""

    def apply(batch: Any) -> Any:
        floats = batch if batch.dtype.is_floating else tf.cast(batch, "float32")
        margins = [[0, 0], *([(it - 1) // 2, it // 2] for it in size), [0, 0]]
        padded = tf.pad(floats, margins, padding, tf.cast(constant_values, floats.dtype))
        return tf.ensure_shape(tf.cast(function(padded), batch.dtype), batch.shape)

    return _as_batch(apply, image)


def _correlated(batch: Any, kernel: Any) -> Any:
    kernel = tf.tile(tf.cast(kernel, batch.dtype)[:, :, None, None], [1, 1, tf.shape(batch)[3], 1])
    return tf.nn.depthwise_conv2d(batch, kernel, (1, 1, 1, 1), "VALID")


def gaussian_filter2d(
    image: Any,
    filter_shape: Any = (3, 3),
    sigma: Any = 1.0,
    padding: str = "REFLECT",
    constant_values: Any = 0,
    name: Any = None,
) -> Any:
    size, sigma = _twice(filter_shape), _twice(sigma)

    def blur(batch: Any) -> Any:
        places = [tf.cast(tf.range(-it // 2 + 1, it // 2 + 1), batch.dtype) for it in size]
        y, x = [tf.nn.softmax(-(places[it] ** 2) / (2 * tf.cast(sigma[it], batch.dtype) ** 2)) for it in (0, 1)]
        return _correlated(batch, y[:, None] * x)

    return _filtered(image, size, padding, constant_values, blur)


def mean_filter2d(
    image: Any, filter_shape: Any = (3, 3), padding: str = "REFLECT", constant_values: Any = 0, name: Any = None
) -> Any:
    size = _twice(filter_shape)
    return _filtered(
        image, size, padding, constant_values, lambda it: _correlated(it, tf.ones(size)) / (size[0] * size[1])
    )


def median_filter2d(
    image: Any, filter_shape: Any = (3, 3), padding: str = "REFLECT", constant_values: Any = 0, name: Any = None
) -> Any:
    height, width = _twice(filter_shape)

    def median(batch: Any) -> Any:
        patches = tf.image.extract_patches(batch, [1, height, width, 1], [1] * 4, [1] * 4, "VALID")
        ordered = tf.sort(tf.stack(tf.split(patches, height * width, -1), -1))
        return (ordered[..., (height * width - 1) // 2] + ordered[..., height * width // 2]) / 2

    return _filtered(image, (height, width), padding, constant_values, median)


def cutout(images: Any, mask_size: Any, offset: Any = (0, 0), constant_values: Any = 0) -> Any:
    """Fill a rectangle around each offset in a batch."""
    images = tf.convert_to_tensor(images)
    half = tf.broadcast_to(mask_size, [2]) // 2
    centres = tf.reshape(tf.cast(offset, "int32"), (-1, 2))
    gaps = [tf.range(tf.shape(images)[it + 1]) - centres[:, it, None] for it in (0, 1)]
    rows, columns = [(gaps[it] >= -half[it]) & (gaps[it] < half[it]) for it in (0, 1)]
    is_cut = rows[:, :, None, None] & columns[:, None, :, None]
    return tf.ensure_shape(tf.where(is_cut, tf.cast(constant_values, images.dtype), images), images.shape)


def random_cutout(images: Any, mask_size: Any, constant_values: Any = 0, seed: Any = None) -> Any:
    shape, half = tf.shape(images), tf.broadcast_to(mask_size, [2]) // 2
    centres = [tf.random.uniform(shape[:1], half[it], shape[it + 1] - half[it], "int32", seed) for it in (0, 1)]
    return cutout(images, mask_size, tf.stack(centres, 1), constant_values)


def blend(image1: Any, image2: Any, factor: Any) -> Any:
    """Rounded floats on the way from one image to the other, or beyond within 0 and 255."""
    if not tf.is_tensor(factor) and factor in (0, 1):
        return tf.convert_to_tensor(image2 if factor else image1)
    first, second = tf.cast(image1, "float32"), tf.cast(image2, "float32")
    mixed = first + factor * (second - first)
    return tf.round(tf.where(tf.logical_and(factor > 0, factor < 1), mixed, tf.clip_by_value(mixed, 0, 255)))


def sharpness(image: Any, factor: Any, name: Any = None) -> Any:
    def sharpen(batch: Any) -> Any:
        smooth = _correlated(tf.cast(batch, "float32"), tf.constant([[1.0, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13)
        smooth, frame = tf.cast(smooth, batch.dtype), [[0, 0], [1, 1], [1, 1], [0, 0]]
        smooth = tf.where(tf.pad(tf.ones_like(smooth, "bool"), frame), tf.pad(smooth, frame), batch)
        return tf.cast(blend(smooth, batch, factor), batch.dtype)

    return _as_batch(sharpen, image)


def equalize(image: Any, bins: int = 256, name: Any = None) -> Any:
    """Flatten each channel's histogram, as Pillow does."""

    def flatten(channel: Any) -> Any:
        counts = tf.histogram_fixed_width(channel, [0, bins - 1], bins)
        step = (tf.size(channel) - tf.boolean_mask(counts, counts > 0)[-1]) // (bins - 1)
        table = tf.minimum((tf.cumsum(counts, exclusive=True) + step // 2) // tf.maximum(step, 1), bins - 1)
        return tf.where(step > 0, tf.gather(table, channel), channel)

    def each(batch: Any) -> Any:
        channels = tf.transpose(tf.cast(batch, "int32"), (0, 3, 1, 2))
        flattened = tf.map_fn(lambda it: tf.map_fn(flatten, it), channels)
        return tf.ensure_shape(tf.cast(tf.transpose(flattened, (0, 2, 3, 1)), batch.dtype), batch.shape)

    return _as_batch(each, image)


def interpolate_bilinear(grid: Any, query_points: Any, indexing: str = "ij", name: Any = None) -> Any:
    grid, points = tf.convert_to_tensor(grid), tf.convert_to_tensor(query_points)
    points = points if indexing == "ij" else points[..., ::-1]
    corner = tf.clip_by_value(tf.floor(points), 0, tf.cast(tf.shape(grid)[1:3] - 2, points.dtype))
    down, across = tf.split(tf.cast(tf.clip_by_value(points - corner, 0, 1), grid.dtype), 2, -1)
    a, b, c, d = [tf.gather_nd(grid, tf.cast(corner, "int32") + it, 1) for it in ([0, 0], [0, 1], [1, 0], [1, 1])]
    top, bottom = a + across * (b - a), c + across * (d - c)
    return top + down * (bottom - top)


def dense_image_warp(image: Any, flow: Any, name: Any = None) -> Any:
    image, flow = tf.convert_to_tensor(image), tf.convert_to_tensor(flow)
    shape = tf.shape(image)
    places = tf.cast(tf.stack(tf.meshgrid(tf.range(shape[1]), tf.range(shape[2]), indexing="ij"), -1), flow.dtype)
    warped = interpolate_bilinear(image, tf.reshape(places - flow, (shape[0], -1, 2)))
    return tf.ensure_shape(tf.reshape(warped, shape), image.shape)
