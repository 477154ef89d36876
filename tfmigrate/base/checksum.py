"""Tell one version of a file from another."""

import hashlib


def digest(source: bytes) -> str:
    """Line ends do not count: a checkout may change them, and they move no call."""
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
