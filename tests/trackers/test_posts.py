"""No text can act once it is posted."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from scarsd.trackers.inert import JOINER, inert, inert_title
from scarsd.trackers.posts import (
    Bullets,
    Code,
    CodeBlock,
    Heading,
    Hyperlink,
    Paragraph,
    TableBlock,
    as_markdown,
    fitted,
)

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`*_[]()!<>|\\#@/-=+:&~ \n\ra1.",
    "```",
    "<b>",
    "![a](b)",
    "&#64;a",
    "fixes ",
    "http://a/b",
    "    ",
    "\x1b[0m",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
lines = st.lists(texts | texts.map(Code) | texts.map(lambda text: Hyperlink(text, "https://example.org/")), max_size=3)


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("Fixes #12, and closed: acme/shop#3.", "Fixes (#12), and closed: (acme/shop#3)."),
        ("resolves\nGH-4, implements issue #5", "resolves\n(GH-4), implements issue (#5)"),
        ("Fix https://example.org/a/b/issues/6.", "Fix (https://example.org/a/b/issues/6)."),
        ("Completes ENG-7", "Completes •ENG-7"),
        ("PAY-8 #done", "PAY-8 #•done"),
        ("cc @all, _@a/team_", "cc @•all, _@•a/team_"),
        ("a\n/merge\n  /label x", "a\n•/merge\n  •/label x"),
        ("Quick [skip ci]", "Quick (skip ci)"),
        ("@\x00all", "@•all"),
        ("Fix the prefix #1 for a@example.org in a/b", "Fix the prefix #1 for a@example.org in a/b"),
    ],
)
def test_plain_text_is_made_inert_once(text, safe):
    assert inert(text) == inert(inert(text)) == safe.replace("•", JOINER)


def test_a_title_is_one_short_line_and_no_draft():
    assert inert_title("WIP: fixes\n#1 " + "x" * 300, 20) == f"{JOINER}WIP: fixes (#1) xx…"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts, lines)
def test_no_text_changes_a_posts_structure_or_acts(text, line):
    line = [*line, "z"]
    markdown = as_markdown(
        [Heading(text), Paragraph(line), CodeBlock(text), TableBlock(["A", "B"], [[line, "end"]]), Bullets([line])]
    )
    blocks = PARSER.parse(markdown)
    opened = " ".join(token.tag for token in blocks if token.nesting >= 0 and token.type != "inline")
    assert opened == "h3 p code table thead tr th th tbody tr td td ul li p"
    inline = [child for token in blocks for child in token.children or ()]
    assert {child.type for child in inline} <= {"text", "code_inline", "link_open", "link_close"}
    assert {child.attrs["href"] for child in inline if child.type == "link_open"} <= {"https://example.org/"}
    assert "end" in [child.content for child in inline]
    assert not any(re.search(r"(?<![A-Za-z0-9])@\w|#\d", child.content) for child in inline if child.type == "text")
    assert not re.search(r"(?m)^\s*/\w", markdown)


def test_empty_code_does_not_let_two_strings_join_into_a_command():
    line = ("/", Code(" "), "close @", Code(""), "all")
    assert as_markdown([Paragraph(line)]) == f"{JOINER}/close @{JOINER}all"


def test_ordinary_text_stays_readable():
    line = (
        "1. snake_case at https://example.org/a_b, in ",
        Code("a[0]"),
        " of ",
        Hyperlink("553", "https://example.org/5"),
    )
    assert as_markdown([Paragraph(line)]) == (
        r"1\. snake_case at `https://example.org/a_b`, in `a[0]` of [553](https://example.org/5)"
    )


def test_a_long_post_loses_whole_rows_from_its_end():
    post = [Heading("Top"), Bullets([f"row {number}" for number in range(50)]), CodeBlock("last")]
    text = as_markdown(fitted(post, lambda each: len(as_markdown(each)) <= 65))
    assert text == "### Top\n\n- row 0\n- row 1\n\nCut to fit: 49 more items left out."
