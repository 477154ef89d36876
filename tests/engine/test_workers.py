import os
import subprocess
import sys

from harness.programs import HEADER, check, project
from tfmigrate.engine import workers


def shout(name):
    if name == "dies":
        os._exit(1)
    return name.upper() if name != "raises" else 1 / 0


def test_a_dying_worker_costs_one_file():
    names = [f"file{n}" for n in range(30)]
    results = dict(workers.for_each(shout, [*names[:11], "dies", *names[11:], "raises"], 2))
    assert results.pop("dies") == workers.Crash("its worker process died")
    assert "ZeroDivisionError" in results.pop("raises").cause
    assert results == {name: name.upper() for name in names}


def test_findings_do_not_depend_on_the_number_of_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CODE_WORTH_A_PROCESS", 1)
    files = {
        f"m{n}.py": f"{HEADER}import m{(n + 1) % 9} as m\ndef f(x):\n    return tf.exp(x)\nm.f(layers.Input((2,)))\n"
        for n in range(9)
    }
    project(tmp_path, files)
    alone, together = (check(tmp_path, jobs=jobs) for jobs in (1, 3))
    assert alone == together
    assert len(alone.diagnostics) == 9


def test_workers_end_when_their_parent_is_killed():
    program = (
        "import os, time\nfrom tfmigrate.engine import workers\n"
        "list(workers.for_each(lambda _: (os.write(1, b'.'), time.sleep(120)), 'ab', 2))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.read(2) == b".."
        parent.kill()
        # The pipe closes when the last process that holds it ends.
        assert parent.communicate(timeout=60)[0] == b""
