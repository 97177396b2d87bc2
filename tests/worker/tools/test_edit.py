import pytest

from scarsd.worker.errors import ToolError
from scarsd.worker.tools.edit import TextFile


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        pytest.param(b"\xef\xbb\xbfa\nb\n", "a", "c", b"\xef\xbb\xbfc\nb\n", id="BOM"),
        pytest.param(b"\xff\xfea\0\n\0", "a", "c", b"\xff\xfec\0\n\0", id="UTF-16"),
        pytest.param(b"a\r\nb\r\n", "a", "c\nd", b"c\r\nd\r\nb\r\n", id="CRLF"),
        pytest.param(b"a\r\nb\nc\nd\n", "c\n", "e\n", b"a\r\nb\ne\nd\n", id="mixed endings"),
        pytest.param(b"\xe9 a", "a", "è", b"\xe9 \xe8", id="Latin-1"),
        pytest.param(b"\x93a\x94 \x81", "“a”", "“€”", b"\x93\x80\x94 \x81", id="Windows-1252"),
        pytest.param(b"\xc3\xa9 \xe9\x80 a \xe9", "a", "b", b"\xc3\xa9 \xe9\x80 b \xe9", id="mixed encodings"),
        pytest.param(b"\xfe\xff\0a\0b", "b", "c", b"\xfe\xff\0a\0c", id="big-endian UTF-16"),
        pytest.param(b"a\nb", "b\n", "c\n", b"a\nc", id="no final newline"),
        pytest.param(b"a  \r\nb\r\n", "a\nb\n", "c\n", b"c\r\n", id="trailing spaces"),
        pytest.param(b"  if a:\n    b\n", "if a:\n  b", "if a:\n  c\nd", b"  if a:\n    c\n  d\n", id="indentation"),
        pytest.param(b"if a:\n\tb\n", "if a:\n    b", "if a:\n    c", b"if a:\n\tc\n", id="tabs"),
    ],
)
def test_an_edit_changes_nothing_but_its_text(before, old, new, after):
    assert TextFile.decode(before).edited(old, new) == after


@pytest.mark.parametrize(
    ("before", "old", "new", "why"),
    [
        (b"a\nb\na\n", "a", "c", r"2 places \(lines 1, 3\)"),
        (b"x\nreturn total\n", "return totals", "c", "2\treturn total"),
        (b"if a:\n  b\n", "if a:\nb", "c", "indentation"),
        (b"a", "", "c", "empty"),
        (b"\xe9 a", "a", "→", "not UTF-8"),
        (b"a\0", "a", "b", "binary"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(before, old, new, why):
    with pytest.raises(ToolError, match=why):
        TextFile.decode(before).edited(old, new)


def test_a_rewritten_file_keeps_its_mark_and_line_endings():
    assert TextFile.decode(b"\xef\xbb\xbfa\r\n").rewritten("b\nc\n") == b"\xef\xbb\xbfb\r\nc\r\n"
