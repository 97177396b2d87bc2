"""Jira's trees, as Markdown."""

import pytest

from scarsd.trackers.adapters.adf import Node, from_post, to_markdown
from scarsd.trackers.posts import Bullets, Code, CodeBlock, Heading, Hyperlink, Paragraph, TableBlock, as_markdown


def node(kind, *content, **attrs):
    return {
        "type": kind,
        "attrs": attrs,
        "content": [text(each) if isinstance(each, str) else each for each in content],
    }


def text(words, *marks):
    return {"type": "text", "text": words, "marks": list(marks)}


def p(*content):
    return node("paragraph", *content)


def cell(*content, **attrs):
    return node("tableCell", *content, **attrs)


CODE = node("codeBlock", "if a:\n\n    b('```')", language="python")
FENCED = "````python\nif a:\n\n    b('```')\n````"
CASES = {
    "code": (CODE, FENCED),
    "marks": (
        p(text("bold ", node("strong")), text("f()", node("code"), node("link", href="https://example.org/f"))),
        "**bold** [`f()`](https://example.org/f)",
    ),
    "what is in attrs": (
        p(
            node("mention", id="1", text="@robot"),
            node("status", text="BLOCKED"),
            node("hardBreak"),
            node("date", timestamp="1767225600000"),
            node("emoji", shortName=":x:"),
            node("inlineCard", url="https://example.org/c"),
        ),
        "@robot[BLOCKED]\n2026-01-01:x:<https://example.org/c>",
    ),
    "code in a list": (
        node("orderedList", node("listItem", p("Run"), CODE), node("listItem", p("See")), order=9),
        "9. Run\n\n   ````python\n   if a:\n\n       b('```')\n   ````\n10. See",
    ),
    "tasks": (
        node("taskList", node("taskItem", "a", state="DONE"), node("taskList", node("taskItem", "b", state="TODO"))),
        "- [x] a\n  - [ ] b",
    ),
    "a table with spans and code": (
        node(
            "table",
            node("tableRow", cell(p("a|b"), p("c"), rowspan=2), cell(p("wide"), colspan=2)),
            node("tableRow", cell(CODE), cell(p("d"))),
        ),
        "|  |  |  |\n| --- | --- | --- |\n| a\\|b<br>c | wide |  |\n|  | (code 1, below) | d |\n\nCode 1:\n\n" + FENCED,
    ),
    "containers": (
        node("panel", node("expand", node("mediaSingle", node("media", alt="a.png")), title="More"), panelType="info"),
        "> **Info**\n>\n> **More**\n>\n> [attachment: a.png]",
    ),
    "unknown and broken nodes": (
        node("novelty", node("heading", "Kept", level="x"), p(node("date", timestamp=None))),
        "# Kept\n\n[date]",
    ),
}


@pytest.mark.parametrize(("tree", "markdown"), CASES.values(), ids=CASES)
def test_nothing_is_lost(tree, markdown):
    assert to_markdown(Node.model_validate(node("doc", tree))) == markdown


def test_a_post_reads_the_same_on_jira():
    line = ("See ", Code("a.py"), " and ", Hyperlink("this", "https://example.org/"))
    post = [
        Heading("Why"),
        Paragraph(line),
        Bullets(["one", "two"]),
        Bullets([]),
        CodeBlock("x"),
        TableBlock(["A"], [["b"]]),
    ]
    assert to_markdown(Node.model_validate(from_post(post))) == as_markdown(post).replace("|---|", "| --- |")
