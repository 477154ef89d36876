"""Assertions for scripts, which also run on an interpreter without pytest."""

import re
import unittest

import tensorflow as tf


def raises(message):
    return unittest.TestCase().assertRaisesRegex(Exception, re.escape(message))


def no_log_messages():
    return unittest.TestCase().assertNoLogs(tf.get_logger(), "WARNING")
