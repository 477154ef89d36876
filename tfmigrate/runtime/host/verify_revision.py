"""Ask Git for the old code, leaving the work tree and the index alone."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from tfmigrate.runtime.guest.verify.verdict import CannotRun
from tfmigrate.source.roots import repository_root


def export_revision(revision: str, folder: Path, scratch: Path) -> Path:
    """The copy of `folder` as it was at `revision`."""

    def git(*arguments: str, cwd: Path = folder) -> str:
        # Unlike `git archive`, a checkout from an index of our own keeps files that are marked export-ignore.
        environment = {**os.environ, "GIT_INDEX_FILE": str(scratch / "index")}
        try:
            done = subprocess.run(["git", *arguments], cwd=cwd, env=environment, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            cause = os.fsdecode(error.stderr).strip() if isinstance(error, subprocess.CalledProcessError) else error
            raise CannotRun(
                f"cannot read revision {revision} of {folder} ({cause}). "
                "Name the old code with --before-ref REV or --before DIR."
            ) from error
        return os.fsdecode(done.stdout).removesuffix("\n")

    top = Path(git("rev-parse", "--show-toplevel")).resolve()
    commit = git("rev-parse", "--verify", "--end-of-options", revision)
    copy = scratch / "revision"
    git("-c", "core.splitIndex=false", "read-tree", commit, cwd=top)
    git("checkout-index", "--all", f"--prefix={copy}/", cwd=top)
    old = copy / folder.relative_to(top)
    if not old.is_dir():
        raise CannotRun(f"{folder} does not exist at revision {revision}")
    return old


def uncommitted(root: Path) -> list[str]:
    """The changed files, and source files that Git does not track. None outside a repository."""
    if not repository_root(root):
        return []
    command = [
        "git",
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        ".",
    ]
    try:
        entries = os.fsdecode(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout).split("\0")
    except (OSError, subprocess.CalledProcessError) as error:
        raise CannotRun(f"cannot tell whether all is committed ({error}). Add --allow-dirty to go on") from error
    return [it[3:] for it in entries if it and (not it.startswith("??") or it.endswith((".py", ".ipynb")))]
