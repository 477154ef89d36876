"""Callbacks that decide as they did in Keras 2."""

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


class Keras2EarlyStopping(tf.keras.callbacks.EarlyStopping):
    """Restores the best weights only if it stops the training."""

    def on_train_end(self, logs: Any = None) -> None:
        if self.stopped_epoch > 0:
            super().on_train_end(logs)


def keras2_mode(callback: str, monitor: str) -> str:
    """The mode that this callback of Keras 2 chose by the monitor's name."""
    is_score = {
        "EarlyStopping": monitor.endswith(("acc", "accuracy", "auc")),
        "ModelCheckpoint": "acc" in monitor or monitor.endswith("auc") or monitor.startswith("fmeasure"),
        "ReduceLROnPlateau": "acc" in monitor,
    }
    return "max" if is_score[callback] else "min"
