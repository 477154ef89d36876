import os

from harness.command import snapshot, write
from tfmigrate.source.file import FileChange, load
from tfmigrate.source.write import write_changes


def edit(path, new="new"):
    return FileChange(load(path, b"old"), load(path, new.encode()))


def module(path):
    return FileChange(None, load(path, b"wrapper"))


def test_linked_files_stay_old_when_one_of_them_was_changed(tmp_path):
    write(tmp_path, {"save.py": "old", "load.py": "old", "serve.py": "theirs", "other.py": "old"})
    save, restore, serve, other = (tmp_path / f"{name}.py" for name in ("save", "load", "serve", "other"))
    linked = [frozenset({save, restore}), frozenset({restore, serve})]
    written, problems = write_changes([edit(path) for path in (save, restore, serve, other)], linked)
    assert snapshot(tmp_path) == {"save.py": b"old", "load.py": b"old", "serve.py": b"theirs", "other.py": b"new"}
    assert [change.after.path for change in written] == [other]
    assert [problem.path for problem in problems] == [save, restore, serve]


def test_a_linked_file_is_taken_back_when_the_next_cannot_be_replaced(tmp_path, monkeypatch):
    write(tmp_path, {"a.py": "old", "b.py": "old"})
    replace = os.replace

    def refuse_b(source, destination):
        if destination.name == "b.py":
            raise PermissionError(1, "Operation not permitted")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", refuse_b)
    paths = [tmp_path / "a.py", tmp_path / "b.py"]
    written, problems = write_changes([edit(path) for path in paths], [frozenset(paths)])
    assert snapshot(tmp_path) == {"a.py": b"old", "b.py": b"old"}
    assert (written, problems[1].message) == ([], "not written: Operation not permitted")


def test_a_module_that_appeared_holds_back_only_its_own_importers(tmp_path):
    write(tmp_path, {"a/op_layers.py": "theirs", "a/net.py": "old", "a/data.py": "old", "b/net.py": "old"})
    changes = [
        *(module(tmp_path / package / "op_layers.py") for package in "ab"),
        *(edit(tmp_path / package / "net.py", "import op_layers") for package in "ab"),
        edit(tmp_path / "a/data.py"),
    ]
    _, problems = write_changes(changes, [])
    assert [problem.path for problem in problems] == [tmp_path / "a/net.py"]
    assert snapshot(tmp_path) == {
        "a/op_layers.py": b"theirs",
        "a/net.py": b"old",
        "a/data.py": b"new",
        "b/op_layers.py": b"wrapper",
        "b/net.py": b"import op_layers",
    }


def test_no_module_is_left_behind_without_an_importer(tmp_path):
    write(tmp_path, {"net.py": "theirs"})
    write_changes([module(tmp_path / "op_layers.py"), edit(tmp_path / "net.py", "import op_layers")], [])
    assert snapshot(tmp_path) == {"net.py": b"theirs"}


def test_a_read_only_file_is_left_alone(tmp_path, monkeypatch):
    write(tmp_path, {"net.py": "old"})
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write to any file.
    _, problems = write_changes([edit(tmp_path / "net.py")], [])
    assert (problems[0].message, snapshot(tmp_path)) == ("not written: it is read-only", {"net.py": b"old"})
