"""Fills in a repository's template for pull requests. It ticks no box, since a tick is a person's word."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Literal

from scarsd.contracts.decoding import written_text
from scarsd.trackers.posts import Post, PostBlock, TeamMarkdown
from scarsd.trackers.trust import visible
from scarsd.workspace.git.repository import Repository

Topic = Literal["tests", "ticket", "change"]

_LIMIT = 20_000
_FOLDERS = (".forgejo/", ".gitea/", ".github/", "", "docs/")
_GITLAB = ".gitlab/merge_request_templates/default.md"
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")
_HEADING = re.compile(r" {0,3}(?:#{1,6}[^\S\n].*|\*\*[^*\n]+\*\*:?[^\S\n]*$|\w.*\n {0,3}(?:=+|--+) *$)", re.MULTILINE)
_NOT_A_QUESTION = re.compile(r"check ?list|\b(type|kind|breaking|screenshots?|release|changelog)", re.IGNORECASE)
_TOPICS: dict[Topic, str] = {
    "tests": r"\b(test|verif|validat|qa\b)",
    "ticket": r"\b(issue|ticket|related|jira)",
    "change": r"\b(descri|summary|overview|what|why|change|motivation|purpose|context)",
}


def find_template(repo: Repository, commit: str, kind: str | None) -> str:
    """Return the text that a person would be given on this kind of forge, without its comments."""
    folders = _FOLDERS if kind in ("gitea", "forgejo") else _FOLDERS[2:]
    wanted = [f"{folder}pull_request_template{suffix}" for folder in folders for suffix in (".md", ".txt", "")]
    files = {path.lower(): path for path in repo.files(commit)}
    for path in (files[name] for name in ([_GITLAB] if kind == "gitlab" else wanted) if name in files):
        text = written_text(repo.read_through_links(commit, path) or b"", path)
        return visible(_FRONT_MATTER.sub("", text))[:_LIMIT]
    return ""


def filled(template: str, answers: Mapping[Topic, Post]) -> tuple[Post, set[Topic]]:
    """Put each answer under the first heading that asks for it. Also return which were asked for."""
    blocks: list[PostBlock] = []
    asked: set[Topic] = set()
    for section in _sections(template):
        blocks.append(TeamMarkdown(section))
        heading = section.partition("\n")[0]
        if _HEADING.match(section) and not _NOT_A_QUESTION.search(heading):
            topic = next((topic for topic, words in _TOPICS.items() if re.search(words, heading, re.IGNORECASE)), None)
            if topic and topic not in asked:
                blocks += answers[topic]
                asked.add(topic)
    return blocks, asked


def _sections(template: str) -> Iterator[str]:
    """Split before each heading. A fence that is left open is closed, or it would swallow the proof."""
    lines: list[str] = []
    fence = ""
    for line, following in pairwise([*template.splitlines(), ""]):
        if not fence and lines and _HEADING.match(f"{line}\n{following}"):
            yield "\n".join(lines).rstrip()
            lines = []
        if (found := _FENCE.match(line)) and found[1].startswith(fence) and not (fence and found[2].strip()):
            fence = "" if fence else found[1]
        lines.append(line)
    if lines:
        yield "\n".join([*lines, fence]).rstrip()
