"""Data in the forms that Keras 2 took and gave."""

import functools
import os
import shutil
import sys
import tarfile
import zipfile
from typing import Any

import numpy as np
import tensorflow as tf

from .op_layers import _KERAS_3


def as_tuples(batch: Any) -> Any:
    """A batch with a tuple in place of each list of arrays."""
    if isinstance(batch, dict):
        return {key: as_tuples(part) for key, part in batch.items()}
    return tuple(map(as_tuples, batch)) if isinstance(batch, (list, tuple)) else batch


def text_as_tensor(data: Any) -> Any:
    """Lists and NumPy arrays of strings as tensors. Other data stays as it is."""
    if isinstance(data, dict):
        return {key: text_as_tensor(part) for key, part in data.items()}
    if isinstance(data, (list, tuple)) and data:
        is_text = all(isinstance(it, (str, bytes)) for it in tf.nest.flatten(data))
        return tf.constant(data) if is_text else type(data)(map(text_as_tensor, data))
    return tf.constant(data) if isinstance(data, np.ndarray) and data.dtype.kind in "US" else data


def after_epochs_only(on_epoch_end: Any) -> Any:
    """Skip the call of a Sequence's on_epoch_end that Keras 3 makes before the first epoch."""

    @functools.wraps(on_epoch_end)
    def run(sequence: Any) -> None:
        frame: Any = sys._getframe()
        while frame and (frame.f_code.co_name != "reset" or "epoch_iterator" not in frame.f_globals["__name__"]):
            frame = frame.f_back
        if not frame:
            on_epoch_end(sequence)

    return run


def get_file(fname: Any = None, origin: Any = None, untar: bool = False, *args: Any, **options: Any) -> Any:
    """Like keras.utils.get_file, but an archive is unpacked beside itself, not into a folder of its own."""
    if not _KERAS_3:
        return tf.keras.utils.get_file(fname, origin, untar, *args, **options)
    options.update((name, args[index]) for index, name in enumerate(_GET_FILE_OPTIONS[: len(args)]))
    is_packed = options.pop("extract", False) or untar
    folder, fname = os.path.split(fname or "")
    if folder:
        options["cache_subdir"] = os.path.join(options.get("cache_subdir", "datasets"), folder)
    if untar:
        fname = (fname or os.path.basename(origin)).removesuffix(".tar.gz") + ".tar.gz"
    archive = tf.keras.utils.get_file(fname or None, origin, **options)
    result = archive.removesuffix(".tar.gz") if untar else archive
    if is_packed and not (untar and os.path.exists(result)):
        if tarfile.is_tarfile(archive):
            shutil.unpack_archive(archive, os.path.dirname(archive), "tar", filter="data")
        elif zipfile.is_zipfile(archive):
            shutil.unpack_archive(archive, os.path.dirname(archive), "zip")
    return result


_GET_FILE_OPTIONS = "md5_hash file_hash cache_subdir hash_algorithm extract archive_format cache_dir".split()
