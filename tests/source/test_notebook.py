import ast
import json
from pathlib import Path

import nbformat
import pytest

from harness.command import notebook
from tfmigrate.base.errors import SourceError
from tfmigrate.source.file import Position, load


def loaded(text):
    return load(Path("/project/train.ipynb"), text.encode())


def replacing(source, old, new):
    start = source.code.index(old)
    return source.edited([(start, start + len(old), new)])


def sources(source):
    return ["".join(cell["source"]) for cell in json.loads(source.data)["cells"]]


@pytest.mark.parametrize(
    "magic",
    [
        "!pip install -q 'tensorflow>=2'",
        "!echo it's (unbalanced",
        "!wget a \\\n  b",
        "%matplotlib inline",
        "  !ls",
        "if a:\n    %cd data",
        "files = !ls",
        "a, b = %sx ls",
        "tf.exp?",
        "??tf.exp",
        "pip install keras",
        "cd ../data",
        "%time for i in range(3): pass",
    ],
)
def test_magics_are_masked_and_the_code_after_them_counts(magic):
    source = loaded(notebook(f"{magic}\nlast = 1"))
    assert ast.unparse(ast.parse(source.code).body[-1]) == "last = 1"
    assert source.position(source.code.index("last")) == Position(magic.count("\n") + 2, 1, 1)


@pytest.mark.parametrize(
    "python", ["a = (1\n  % 2)", "a = (1\n  != 2)", 'a = """\n%magic\n!ls\n"""', "a = 1 \\\n  % 2", "cp -= 1", "ls = 1"]
)
def test_python_that_looks_like_a_magic_is_left_alone(python):
    assert loaded(notebook(python)).code == python + "\n"


def test_only_python_cells_are_code():
    text = {"cell_type": "markdown", "source": "a = 0"}
    source = loaded(notebook(text, "%%bash\na=1", "%%writefile a.py\na = 2", "%%time\n%%capture out\na = 3"))
    assert source.code == "a = 3\n"
    assert source.position(0) == Position(3, 1, 4)


def test_a_notebook_in_another_language_has_no_code():
    document = {**json.loads(notebook("a <- c(1)")), "metadata": {"kernelspec": {"language": "R"}}}
    assert loaded(json.dumps(document)).code == ""


def test_a_syntax_error_costs_one_cell():
    source = loaded(notebook("a = 1", "%%time\nb = (", "c = 3"))
    assert source.code == "a = 1\nc = 3\n"
    assert source.skipped[0].startswith("cell 2 was skipped: syntax error on its line 2")


def test_an_insertion_at_a_cell_start_goes_into_that_cell_below_its_magic():
    source = loaded(notebook("a = 1", "%%time\nb = 2"))
    start = source.code.index("b")
    assert sources(source.edited([(start, start, "import c\n")])) == ["a = 1", "%%time\nimport c\nb = 2"]


def test_a_timed_statement_can_be_edited_on_its_line():
    assert sources(replacing(loaded(notebook("%time y = f(x)")), "f", "wrap(f)")) == ["%time y = wrap(f)(x)"]


def test_a_cell_can_lose_its_last_line_or_all_of_them():
    source = loaded(notebook("a = 1\nb = 2", "c = 3"))
    assert sources(replacing(source, "b = 2\n", "")) == ["a = 1", "c = 3"]
    assert sources(replacing(source, "c = 3\n", "")) == ["a = 1\nb = 2", ""]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("a = 1\n___", "a = 2\nb", "magic or shell command in cell 1"),
        ("f(x)", "f(\nx)", "magic or shell command in cell 2"),
        ("f(x)\nz", "g(x)\nw", "beyond cell 2"),
        ("z = 3", "z = (", "does not parse"),
    ],
)
def test_unfaithful_edits_are_refused(old, new, cause):
    with pytest.raises(SourceError, match=cause):
        replacing(loaded(notebook("a = 1\n!ls", "%time y = f(x)", "z = 3")), old, new)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"indent": 2, "ensure_ascii": True},
        {"indent": None},
        {"indent": None, "separators": (",", ":")},
        {"indent": "\t"},
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_edits_keep_the_layout_of_the_json(layout, line_end):
    def saved(*cells):
        return notebook(*cells, minor=4, **layout).replace("\n", line_end)

    other = {"source": "s = 'é'", "outputs": [{"output_type": "stream", "name": "stdout", "text": '"source": ['}]}
    source = loaded(saved(other, "# é\r\na = 1"))
    assert replacing(source, "a = 1", "b = 'ü'\na = b").data.decode() == saved(other, "# é\r\nb = 'ü'\r\na = b")
    assert replacing(source, "'é'", "1").data.decode() == saved({**other, "source": "s = 1"}, "# é\r\na = 1")
    assert sources(source.with_cell("c = 3\n", 0)) == ["c = 3", *sources(source)]


def test_lines_that_stay_keep_their_escapes():
    text = notebook("a = 1 < 2\nb = 3").replace("<", "\\u003c")
    assert replacing(loaded(text), "3", "4").data.decode() == text.replace("b = 3", "b = 4")


@pytest.mark.parametrize("minor", [4, 5])
def test_a_new_cell_is_valid_and_laid_out_as_jupyter_would(minor):
    source = loaded(notebook("a = 1", "b = 2", minor=minor))
    text = source.with_cell("def f():\n    pass\n", before=source.code.index("2")).data.decode()
    nbformat.validate(json.loads(text))
    assert sources(loaded(text)) == ["a = 1", "def f():\n    pass", "b = 2"]
    assert nbformat.writes(nbformat.reads(text, 4)) + "\n" == text


@pytest.mark.parametrize(
    "text", ["", "{", "[]", '{"worksheets": []}', '{"cells": [{"cell_type": "code", "source": 1}]}']
)
def test_a_bad_notebook_is_named_as_such(text):
    with pytest.raises(SourceError, match="not a Jupyter notebook"):
        loaded(text)
