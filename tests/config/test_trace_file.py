import shutil
from pathlib import Path

import pytest

from tfmigrate.analysis.domain.observed import Recording, TracedCall
from tfmigrate.base.checksum import digest
from tfmigrate.config.trace_file import TracedFile, TraceError, read_trace, write_trace

STORED = Path(__file__).parents[1] / "released" / "0.1.0"
CALL = TracedCall("tf.nn.relu", 7, (7, 31, 7, 58), ("features",))


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STORED, tmp_path.resolve() / "moved")


def test_opens_format_1_after_the_project_has_moved(project):
    assert read_trace(project / "format-1.json") == ({project / "net.py": Recording(frozenset([CALL]))}, [])


def test_a_trace_kept_elsewhere_serves_the_copy_in_use(project, tmp_path, monkeypatch):
    files = {"net.py": TracedFile(digest((project / "net.py").read_bytes()), [CALL])}
    write_trace(tmp_path / "trace.json", project, files)
    assert list(read_trace(tmp_path / "trace.json")[0]) == [project / "net.py"]

    copy = shutil.copytree(project, project.with_name("copy"))
    monkeypatch.chdir(copy)
    assert list(read_trace(tmp_path / "trace.json")[0]) == [copy / "net.py"]


def test_other_line_ends_are_no_change(project):
    source = project / "net.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    assert read_trace(project / "format-1.json") == ({source: Recording(frozenset([CALL]))}, [])


@pytest.mark.parametrize(
    ("change", "cause"), [(lambda path: path.write_text("pass\n"), "has changed"), (Path.unlink, "cannot be read")]
)
def test_refuses_a_changed_file_by_name(project, change, cause):
    change(project / "net.py")
    calls, [problem] = read_trace(project / "format-1.json")
    assert not calls
    assert problem.path == project / "net.py"
    assert cause in problem.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read"),
        (b"", "is not a trace"),
        (b"\xff\xfe", "is not a trace"),
        (b"[]", "is not a trace"),
        (b'{"tfmigrate_trace": 1, "root": "."}', "missing required field `files`"),
        (b'{"tfmigrate_trace": 2, "anything": []}', "format 2, but this release reads format 1"),
        (b'{"tfmigrate_trace": 1, "root": ".", "files": {"../a.py": {"sha256": "", "calls": []}}}', "'../a.py'"),
    ],
)
def test_names_what_is_wrong_with_a_file(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "trace.json").write_bytes(content)
    with pytest.raises(TraceError, match=cause):
        read_trace(tmp_path / "trace.json")
