import codecs
import gzip
import io
import random

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import LIMIT, plain_text, read_file, read_stream

pytestmark = pytest.mark.filterwarnings("ignore::UnicodeWarning")

TEXT = "# Café: “ten” items\n\nThey cost 5 € too much.\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(encoding, line_end):
    assert plain_text(TEXT.replace("\n", line_end).encode(encoding), "t.md") == TEXT


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_unicode_is_read_without_a_warning(encoding):
    assert plain_text(TEXT.encode(encoding), "t.md") == TEXT


def test_utf16_needs_no_mark_in_other_scripts():
    text = "# Скидка\n\n十件商品没有折扣\n"
    assert plain_text(text.encode("utf-16-le"), "t.md") == text


def test_a_latin1_line_in_a_utf8_file_spoils_neither():
    with pytest.warns(UnicodeWarning, match="t.md is not UTF-8, so it was read as Windows-1252"):
        assert plain_text("naïve\n".encode() + "café\n".encode("latin-1"), "t.md") == "naïve\ncafé\n"


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TEXT.encode()),
        random.Random(1).randbytes(4000),
        bytes(64),
        b"%PDF-1.7\n1 0 obj",
        codecs.BOM_UTF16_LE + b"a",
        "Скидки нет".encode("cp1251"),
    ],
    ids=["gzip", "noise", "zeros", "pdf", "half a character", "another code page"],
)
def test_what_is_not_text_is_refused(content):
    with pytest.raises(SetupError, match=r"t\.md is not plain text"):
        plain_text(content, "t.md")


def test_a_stray_nul_is_named_and_not_taken_for_utf16():
    with pytest.raises(SetupError, match="line 3 has a NUL"):
        plain_text(b"# Ten items\n\nThey cost too much\0\n", "t.md")


def test_oversized_input_is_refused_without_being_read():
    stream = io.BytesIO(b"x" * LIMIT * 4)
    with pytest.raises(SetupError, match="limit of 256 KiB"):
        read_stream(stream, "standard input")
    assert stream.tell() == LIMIT + 1


def test_an_unreadable_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"t\.md cannot be read: Is a directory"):
        read_file(tmp_path, "t.md")
