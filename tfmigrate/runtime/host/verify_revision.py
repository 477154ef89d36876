"""Copy a Git revision to a scratch folder, leaving the work tree and the index alone."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from tfmigrate.runtime.guest.verify.verdict import CannotRun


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
