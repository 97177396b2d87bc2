"""Atlassian Document Format, the tree that Jira keeps text in: to Markdown, and from a post."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, assert_never

from pydantic import BaseModel

from scarsd.trackers import posts
from scarsd.trackers.posts import code_span, fenced

_Json = dict[str, Any]

_WRAPPERS = {"strong": "**", "em": "*", "strike": "~~"}
_LISTS = ("bulletList", "orderedList", "taskList", "decisionList")
_INLINE = (
    *("text", "hardBreak", "mention", "emoji", "date", "status", "placeholder"),
    *("inlineCard", "mediaInline", "inlineExtension"),
)


class Node(BaseModel):
    """A node, or a mark on one."""

    type: str
    text: str = ""
    attrs: _Json = {}
    marks: list["Node"] = []
    content: list["Node"] = []


def to_markdown(node: Node) -> str:
    """Convert a node to Markdown. An unknown kind of node keeps its text and its children."""
    attrs = node.attrs
    match node.type:
        case "text":
            return _marked(node)
        case "hardBreak":
            return "\n"
        case "rule":
            return "---"
        case "heading":
            return f"{'#' * min(6, _number(attrs, 'level'))} {_children(node)}"
        case "codeBlock":
            language = re.sub(r"[\s`]", "", str(attrs.get("language") or ""))
            return fenced("".join(child.text for child in node.content), language)
        case "blockquote":
            return _quoted(_children(node))
        case "panel":
            return _quoted(f"**{str(attrs.get('panelType', 'note')).title()}**\n\n{_children(node)}")
        case "expand" | "nestedExpand" if attrs.get("title"):
            return f"**{attrs['title']}**\n\n{_children(node)}"
        case kind if kind in _LISTS:
            return _list(node)
        case "table":
            return _table(node)
        case "inlineCard" | "blockCard" | "embedCard":
            data = attrs.get("data")
            url = attrs.get("url") or (data.get("url") if isinstance(data, dict) else None)
            return f"<{url}>" if url else "[card]"
        case "media" | "mediaInline":
            name = f"[attachment: {attrs.get('alt') or attrs.get('id') or 'unnamed'}]"
            return f"{name}({attrs['url']})" if attrs.get("url") else name
        case "mention":
            return str(attrs.get("text") or f"@{attrs.get('id', 'someone')}")
        case "status":
            return f"[{attrs.get('text', '')}]"
        case "date":
            with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
                return datetime.fromtimestamp(int(attrs["timestamp"]) / 1000, UTC).date().isoformat()
            return "[date]"
        case _:
            return _children(node) or node.text or str(attrs.get("text") or attrs.get("shortName") or "")


def from_post(post: posts.Post) -> _Json:
    blocks = [block for block in post if not isinstance(block, posts.Bullets) or block.rows]
    return {"version": 1, **_parent("doc", map(_block, blocks))}


def _children(node: Node) -> str:
    is_inline = all(child.type in _INLINE for child in node.content) or node.type in ("paragraph", "heading")
    return ("" if is_inline else "\n\n").join(filter(None, map(to_markdown, node.content)))


def _marked(node: Node) -> str:
    marks = {mark.type: mark.attrs for mark in node.marks}
    if not (core := node.text.strip()):
        return node.text
    # Markdown allows no space just inside a mark.
    before, _, after = node.text.partition(core)
    if "code" in marks:
        before, core, after = "", code_span(node.text), ""
    for mark, wrapper in _WRAPPERS.items():
        core = f"{wrapper}{core}{wrapper}" if mark in marks else core
    if "subsup" in marks:
        core = f"{'_' if marks['subsup'].get('type') == 'sub' else '^'}({core})"
    if href := marks.get("link", {}).get("href"):
        core = f"[{core}]({href})"
    return f"{before}{core}{after}"


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def _list(node: Node) -> str:
    items = []
    for number, item in enumerate(node.content, _number(node.attrs, "order")):
        marker = f"{number}. " if node.type == "orderedList" else "- "
        indent = " " * len(marker)
        if item.type in _LISTS:  # A task list is nested beside its parent item, not within it.
            marker = indent
        elif node.type == "taskList":
            marker += "[x] " if item.attrs.get("state") == "DONE" else "[ ] "
        items.append(marker + re.sub(r"\n(?=.)", f"\n{indent}", to_markdown(item)))
    return "\n".join(items)


def _table(node: Node) -> str:
    """A cell of a Markdown table holds one line, so code blocks are numbered and follow the table."""
    listings: list[str] = []

    def lifted(part: Node) -> Node:
        if part.type != "codeBlock":
            return part.model_copy(update={"content": [lifted(child) for child in part.content]})
        listings.append(f"Code {len(listings) + 1}:\n\n{to_markdown(part)}")
        return Node(type="paragraph", text=f"(code {len(listings)}, below)")

    grid: dict[tuple[int, int], str] = {}
    for row, cells in enumerate(node.content):
        column = 0
        for cell in cells.content:
            while (row, column) in grid:
                column += 1
            down, across = (range(min(100, _number(cell.attrs, span))) for span in ("rowspan", "colspan"))
            grid |= {(row + y, column + x): "" for y in down for x in across}
            grid[row, column] = re.sub(r"\n+", "<br>", _children(lifted(cell))).replace("|", r"\|")
    width = max((column + 1 for _, column in grid), default=0)
    rows = [[grid.get((row, column), "") for column in range(width)] for row in range(len(node.content))]
    if not rows or any(cell.type != "tableHeader" for cell in node.content[0].content):
        rows.insert(0, [""] * width)
    rows.insert(1, ["---"] * width)
    return "\n\n".join(["\n".join(f"| {' | '.join(row)} |" for row in rows), *listings])


def _number(attrs: _Json, name: str) -> int:
    value = attrs.get(name)
    return value if isinstance(value, int) and value >= 0 else 1


def _block(block: posts.PostBlock) -> _Json:
    match block:
        case posts.Heading(text):
            return _paragraph(text) | {"type": "heading", "attrs": {"level": 3}}
        case posts.Paragraph(line):
            return _paragraph(line)
        case posts.Bullets(rows):
            return _parent("bulletList", (_parent("listItem", [_paragraph(row)]) for row in rows))
        case posts.TableBlock(header, rows):
            return _parent("table", [_row("tableHeader", header), *(_row("tableCell", row) for row in rows)])
        case posts.CodeBlock():
            return _parent("codeBlock", [{"type": "text", "text": block.shown or " "}])
        case posts.TeamMarkdown(text):
            return _paragraph(text)
        case _:
            assert_never(block)


def _row(kind: str, cells: Iterable[posts.Inline]) -> _Json:
    return _parent("tableRow", (_parent(kind, [_paragraph(cell)]) for cell in cells))


def _paragraph(line: posts.Inline) -> _Json:
    return _parent("paragraph", map(_span, posts.spans(line)))


def _span(span: posts.Span) -> _Json:
    if isinstance(span, str):
        return {"type": "text", "text": span}
    mark = {"type": "link", "attrs": {"href": span.url}} if isinstance(span, posts.Hyperlink) else {"type": "code"}
    return {"type": "text", "text": span.text or " ", "marks": [mark]}


def _parent(kind: str, content: Iterable[_Json]) -> _Json:
    return {"type": kind, "content": list(content)}
