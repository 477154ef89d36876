"""The `tfmigrate` command."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Sequence

from tfmigrate.base.errors import UsageError
from tfmigrate.cli.arguments import parse
from tfmigrate.cli.status import FAILED, INTERRUPTED
from tfmigrate.report.terminal import Terminal
from tfmigrate.syntax import quick_libcst


def main(argv: Sequence[str] | None = None) -> int:
    # The engine collects between files. Left to itself, the collector rescans all that is imported, even at exit.
    gc.disable()
    atexit.register(gc.freeze)
    quick_libcst.is_only_user = True
    try:
        run, arguments = parse(sys.argv[1:] if argv is None else argv)
        return run(arguments)
    except (UsageError, OSError) as error:
        Terminal(sys.stderr).error(str(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        # Python would exit 1, which means "findings" to whoever called.
        import traceback

        errors = Terminal(sys.stderr)
        errors.print([(line, "")] for line in traceback.format_exc().splitlines())
        errors.error("tfmigrate crashed. This is a bug; please report it with the lines above.")
    return FAILED
