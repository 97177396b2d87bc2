"""Parsing source files, with the grammars that ast-grep bundles."""

import posixpath

from ast_grep_py import SgNode, SgRoot

_SUFFIXES = {
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .hh .hpp",
    "go": ".go",
    "java": ".java",
    "javascript": ".js .cjs .mjs .jsx",
    "python": ".py .pyi",
    "rust": ".rs",
    "tsx": ".tsx",
    "typescript": ".ts .cts .mts",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    """Return ast-grep's name for the language of a file, if it is one that scarsd reads."""
    return _LANGUAGES.get(posixpath.splitext(path)[1])


def parse(path: str, text: str) -> SgNode | None:
    """Return the root of a file's syntax tree, or None if its language is unknown or it has a syntax error."""
    language = language_of(path)
    if language is None:
        return None
    root = SgRoot(text, language).root()
    return None if root.find(kind="ERROR") else root


def span(node: SgNode) -> slice:
    """Return where a node is in the text that was parsed, in characters."""
    where = node.range()
    return slice(where.start.index, where.end.index)
