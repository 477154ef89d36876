import pickle
import random
from pathlib import Path

import pytest

from tfmigrate.base.errors import SourceError
from tfmigrate.source.edits import spliced
from tfmigrate.source.file import MAX_CODE_SIZE, Position, load, read


def loaded(data):
    return load(Path("/project/model.py"), data)


def replacing(source, old, new):
    start = source.code.index(old)
    return source.edited([(start, start + len(old), new)]).data


def test_code_has_no_bom_and_plain_line_ends():
    assert loaded(b"\xef\xbb\xbfa = 1\r\nb = 2\rc = 3\n").code == "a = 1\nb = 2\nc = 3\n"


def test_positions_count_characters_and_only_real_line_ends():
    source = loaded("\fa = 'é\u2028'; b\r\nc".encode())
    assert source.position(source.code.index("b")) == Position(1, 12, None)
    assert source.position(len(source.code)) == Position(2, 2, None)


def test_new_lines_end_like_the_line_they_are_put_into():
    source = loaded(b"a = 1\r\nb = 2\nc = 3")
    assert source.edited([(0, 0, "x\n"), (6, 6, "y\n"), (17, 17, "\nz")]).data == b"x\r\na = 1\r\ny\nb = 2\nc = 3\nz"


def test_replacing_several_lines_keeps_their_mixed_ends():
    source = loaded(b"f(a,\r\n  b,\n  c)\r\n")
    assert replacing(source, "f(a,\n  b,\n  c)", "g(f(a,\n  b,\n  c))") == b"g(f(a,\r\n  b,\n  c))\r\n"


def test_bytes_that_do_not_survive_a_round_trip_are_kept():
    comment = b"# coding: cp932\n# \x87\x90\n"
    assert comment.decode("cp932").encode("cp932") != comment
    assert replacing(loaded(comment + b"a = 1\n"), "1", "2") == comment + b"a = 2\n"


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([(22, 23, "'π'")], "cannot hold"),
        ([(18, 22, ""), (20, 23, "")], "overlap"),
        ([(18, 99, "")], "outside"),
        ([(0, 0, "import a\nimport b\n")], "cannot be decoded"),
    ],
)
def test_unfaithful_edits_are_refused(edits, cause):
    with pytest.raises(SourceError, match=cause):
        loaded(b"# coding: latin-1\na = 1  # \xe9\n").edited(edits)


def test_random_edits_agree_with_the_same_edits_on_the_code():
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices(["a", "é", "語", "\n", "\r\n", "\f", "\t"], k=30))
        source = loaded(text.encode(chance.choice(["utf-8", "utf-8-sig"])))
        bounds = sorted(chance.choices(range(len(source.code) + 1), k=4))
        edits = [(*bounds[at : at + 2], "".join(chance.choices("aü\n", k=chance.randrange(4)))) for at in (0, 2)]
        assert source.edited(edits).code == spliced(source.code, edits)
        assert source.edited([(0, len(source.code), source.code)]).data == source.data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a = 1\nb = 2\nc = '\xe9'\n", "utf-8: byte 0xe9 on line 3"),
        (b"\xef\xbb\xbfa = 1\nb = 2\nc = '\xe9'\n", "byte 0xe9 on line 3"),
        (b"# coding: klingon\n", "unknown encoding: klingon"),
        (b"# coding: hex\n", "not a text encoding"),
        ("a = 1".encode("utf-16"), "NUL bytes"),
        pytest.param(b"#" * (MAX_CODE_SIZE + 1), "the limit is 2 MB", id="large"),
    ],
)
def test_load_names_the_cause(data, cause):
    with pytest.raises(SourceError, match=cause):
        loaded(data)


def test_read_names_the_cause(tmp_path):
    with pytest.raises(SourceError, match="No such file"):
        read(tmp_path / "missing.py")
    with pytest.raises(SourceError, match="not a regular file"):
        read(tmp_path)


def test_a_source_can_cross_to_a_worker():
    source = loaded(b"a = 1\n")
    assert pickle.loads(pickle.dumps(source)) == source
