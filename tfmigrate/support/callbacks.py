"""Callbacks with options that Keras 3 dropped."""

from typing import Any

import tensorflow as tf


class PeriodicCheckpoint(tf.keras.callbacks.ModelCheckpoint):
    """Saves after every `period` epochs."""

    def __init__(self, *args: Any, period: int = 1, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._period, self._epochs_waited = period, 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._epochs_waited += 1
        if self._epochs_waited >= self._period:
            self._epochs_waited = 0
            super().on_epoch_end(epoch, logs)
