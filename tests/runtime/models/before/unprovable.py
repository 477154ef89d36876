"""Builders that `verify` cannot judge. Only this side has the module, so it serves both."""

import os

import numpy as np
import tensorflow as tf
from tensorflow.keras import Input, Model, Sequential, layers


def not_migrated():
    x = Input((3,))
    return Model(x, tf.square(x))  # not_migrated


def not_a_model():
    return layers.Dense(2)


def takes_arguments(units):
    return Sequential([layers.Dense(units)])


def without_inputs():
    return Sequential([layers.Dense(2)])


def always_nan():
    return Sequential([Input((3,)), layers.Dense(2), layers.Rescaling(np.nan)])


def always_zero():
    return Sequential([Input((3,)), layers.Dense(2), layers.Rescaling(0.0)])


def ignores_inputs():
    return Sequential([Input((3,)), layers.Rescaling(0.0), layers.Dense(2)])


def empty():
    return Sequential([layers.ReLU()]), np.zeros((0, 3), "float32")


def dies():
    print("last words", flush=True)
    os._exit(7)


def sound():
    print("this must not reach the report")
    return Sequential([Input((3,)), layers.Dense(2)])
