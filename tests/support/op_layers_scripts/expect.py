"""Assertions for scripts, which also run on an interpreter without pytest."""

import re
import unittest

import keras
import tensorflow as tf

RELEASE = tuple(map(int, keras.__version__.split(".")[:2]))


def needs_keras_3(minor):
    """End the check where Keras itself lacks what it is about."""
    if (3,) < RELEASE < (3, minor):
        raise SystemExit


def raises(message):
    return unittest.TestCase().assertRaisesRegex(Exception, re.escape(message))


def no_log_messages():
    return unittest.TestCase().assertNoLogs(tf.get_logger(), "WARNING")
