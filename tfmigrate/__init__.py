"""Find and fix TensorFlow code that breaks on Keras 3 or in graph mode."""

TYPE_CHECKING = False  # Importing `typing` would cost more than all the rest of `import tfmigrate`.
if TYPE_CHECKING:
    from tfmigrate.api import (
        CheckResult,
        Diagnostic,
        Evidence,
        FileChange,
        FixResult,
        Options,
        Problem,
        UsageError,
        check,
        fix,
    )
    from tfmigrate.base.version import __version__ as __version__

__all__ = [
    "CheckResult",
    "Diagnostic",
    "Evidence",
    "FileChange",
    "FixResult",
    "Options",
    "Problem",
    "UsageError",
    "check",
    "fix",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "__version__":
            from tfmigrate.base.version import __version__

            return __version__
        if name not in __all__:
            raise AttributeError(f"module 'tfmigrate' has no attribute {name!r}")
        from tfmigrate import api

        return getattr(api, name)
