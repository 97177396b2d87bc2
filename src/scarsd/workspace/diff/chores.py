"""Recognising a change for which no test could fail. Whatever cannot be shown to be one counts as code."""

import ast
import json
import posixpath
import re
import tomllib
import warnings
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest

from ast_grep_py import SgNode, SgRoot

from scarsd.workspace.diff.embedded import doctests
from scarsd.workspace.runners.manifests import ini_sections, is_manifest, within
from scarsd.workspace.syntax import language_of, parse, span

_DOCUMENTATION = re.compile(
    r"(?i:\.(?:md|markdown|rst|adoc)$|^docs?/.*\.(?:txt|mdx|html|css|pdf)$)"
    r"|(?:^|/)(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT(?:ORS|ING)|CHANGE(?:S|LOG)|HISTORY|NEWS|TODO)"
    r"(?:-[A-Za-z0-9]+)?(?:\.txt)?$|(?:^|/)(?:changelog\.d|newsfragments)/[^/]*(?<!\.py)$"
)
# Pictures, and what only git, an editor, a forge or a release tool reads.
_INERT = re.compile(
    r"(?i:^(?:docs?/.*|[^/]*)\.(?:png|jpe?g|gif|svg|webp|ico)$)"
    r"|(?:^|/)(?:\.gitignore|\.editorconfig|\.prettierrc|\.mailmap|\.git-blame-ignore-revs|CODEOWNERS|CITATION\.cff)$"
    r"|(?:^|/)(?:\.bumpversion\.(?:cfg|toml)|tbump\.toml|\.cz\.toml|\.?release-please-(?:manifest|config)\.json)$"
    r"|^\.(?:github|vscode)/.*\.(?:ya?ml|json|png|svg)$|^(?:mkdocs|\.readthedocs|\.gitlab-ci|\.pre-commit-config)\.ya?ml$"
)
_LOCK_FILE = re.compile(
    r"(?:poetry|uv|pdm|pixi|Pipfile|Cargo|yarn|bun|deno|Gemfile|composer|flake)\.lock|bun\.lockb|pylock\.toml"
    r"|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go(?:\.work)?\.sum"
)
_TRANSLATION = re.compile(
    r"\.(?:pot?|xlf|xliff|arb)$|(?:^|/)LC_MESSAGES/[^/]*\.mo$"
    # Only where a file or its folder is named after a language, since settings are kept in such folders too.
    r"|(?:^|/)(?:_?locales?|i18n|l10n|translations)/[a-z]{2}(?:[-_][A-Za-z]{2,4})?(?:/[^/]+)?\.(?:json|ya?ml|ftl)$"
)

_NUMBER = r"v?\d+\.\d+[\w.+-]*"
_VERSION_FILE = re.compile(r"(?i)_*(?:version|about)_*(?:\.\w+)?|setup\.py")
_SPHINX_PATH = re.compile(r"(?:^|/)docs?/(?:source/)?conf\.py$")
_SPHINX_SETTING = re.compile(r"(?m)^(?:html_theme|master_doc|root_doc) *=")
_VERSION_TABLES: dict[str, list[tuple[str, ...]]] = {
    "pyproject.toml": [("project",), ("tool", "poetry")],
    "Cargo.toml": [("package",), ("workspace", "package")],
    "package.json": [()],
    "setup.cfg": [("metadata",)],
}

# Comments that a compiler, a bundler or a coverage tool obeys.
_PYTHON_DIRECTIVE = re.compile(r"(?ms)\A#![^\n]*|^# /// \w.*?^# ///|#[ \t]*(?:cython|distutils|pragma):[^\n]*")
_DIRECTIVE = re.compile(
    r"^//(?:go:|export |extern |line )|^/\*line |^//\s*\+build|^///\s*<|^//[#@] source|[#@]__[A-Z_]+__"
    r"|@(?:jsx|flow|ts-|vite|jest-|ngInject)|\bwebpack[A-Z]|\b(?:istanbul|[cv]8) ignore|\\u000[aAdD]"
)
# With these, ordinary comments are compiled.
_COMPILED_COMMENTS = re.compile(r'(?m)^\s*(?:import\s*)?"C"|\bdisplaydoc\b')
# Languages in which layout matters too much to pass over anything but comments.
_COMMENTS_ONLY = {".yml": "yaml", ".yaml": "yaml", ".sh": "bash", ".bash": "bash"}
# Nodes in which a space or a line break can matter.
_VERBATIM = re.compile(r"string|template_literal|regex|char|rune|jsx_.*element|preproc_(?:arg|def|function_def)")


def is_documentation(path: str) -> bool:
    return bool(_DOCUMENTATION.search(path))


def is_housekeeping(path: str) -> bool:
    """Return whether a file is documentation, or something else that the code does not read."""
    return bool(is_documentation(path) or _INERT.search(path)) and not is_manifest(path)


def is_lock_of_installed(path: str) -> bool:
    """Return whether a lock file takes effect only after an installation. Go and Cargo read theirs in every run."""
    name = posixpath.basename(path)
    return bool(_LOCK_FILE.fullmatch(name)) and not name.startswith(("go.", "Cargo.", "flake."))


def is_lock_or_translation(path: str) -> bool:
    return bool(_LOCK_FILE.fullmatch(posixpath.basename(path)) or _TRANSLATION.search(path))


def is_chore_edit(path: str, old: bytes, new: bytes, *, strict: bool = False) -> bool:
    """Return whether two versions of a file differ only in comments, docstrings, formatting and the version number.

    `strict` leaves out the docstrings and the version, which a test can read.
    """
    try:
        texts = old.decode(), new.decode()
        meanings = (_meaning(path, text if strict else _without_version(path, text), strict) for text in texts)
        return all(a == b for a, b in zip_longest(*meanings)) and doctests(path, texts[0]) == doctests(path, texts[1])
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # Python's parser raises the last for deep nesting.
        return False


def _without_version(path: str, text: str) -> str:
    """Blank the project's version. Outside a file that is made for it, `version` could be that of anything."""
    name = "__version__"
    if _SPHINX_PATH.search(path) or (posixpath.basename(path) == "conf.py" and _SPHINX_SETTING.search(text)):
        name = "(?:version|release)"
    elif _VERSION_FILE.fullmatch(posixpath.basename(path)):
        # A constant counts too, if it is passed on as in `setup(version=SHOP_VERSION)`.
        constants = re.findall(r"\bversion=(\w+)\s*[,)]", text)
        name = f"(?:{'|'.join(['(?i:_*version_*)', *constants])})"
        text = re.sub(rf"\A{_NUMBER}\s*\Z", "", text)
    return re.sub(rf"""(\b{name}(?: *: *&?\w+)? *= *u?)(["']){_NUMBER}\2""", r'\1""', text)


def _meaning(path: str, text: str, strict: bool) -> Iterator[object]:
    """Yield what a program that reads this file depends on. Raises SyntaxError or ValueError if it is malformed."""
    name, language = posixpath.basename(path), language_of(path)
    if language == "python":
        yield _python(text, strict)
        yield _PYTHON_DIRECTIVE.findall(text)
    elif language:
        if (root := parse(path, text)) is None:
            raise SyntaxError(path)
        yield from _tokens(root, keeps_comments=bool(_COMPILED_COMMENTS.search(text)))
    elif name.endswith((".json", ".toml")) or name == "setup.cfg":
        yield _data(name, text, strict)
    elif grammar := _COMMENTS_ONLY.get(posixpath.splitext(name)[1]):
        yield _without_comments(text, grammar)
    else:
        yield text


def _without_comments(text: str, grammar: str) -> str:
    root = SgRoot(text, grammar).root()
    if root.find(kind="ERROR"):
        raise SyntaxError(grammar)
    for comment in reversed(root.find_all(kind="comment")):
        before, after = text[: span(comment).start].rstrip(" \t"), text[span(comment).stop :]
        # The first line can name what reads the file. After a backslash, a comment ends the command.
        if not (re.match(r"#!|#cloud-config", comment.text()) or before.endswith(("\\", "\\\n"))):
            text = before + (after.removeprefix("\n") if before[-1:] in ("", "\n") else after)
    return text


def _data(name: str, text: str, strict: bool) -> str:
    if name == "setup.cfg":
        data: object = ini_sections(text) or text
    else:
        data = (json.loads if name.endswith(".json") else tomllib.loads)(text, parse_float=Decimal)
    for keys in _VERSION_TABLES.get(name, []):
        table = within(data, *keys)
        if not strict and re.fullmatch(_NUMBER, str(table.get("version"))):
            table["version"] = ""
    # Unlike equality, this tells 1 from true, and sees the order of keys.
    return repr(data)


def _python(text: str, strict: bool) -> str:
    with warnings.catch_warnings(action="ignore"):
        # As bytes, so that a `coding` comment takes effect.
        tree = ast.parse(text.encode())
    reads_own_docstring = any(isinstance(node, ast.Name) and node.id == "__doc__" for node in ast.walk(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module):
            is_read = reads_own_docstring
        elif isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            # PLY takes a grammar from the docstrings of such functions.
            is_read = node.name.startswith(("p_", "t_")) or f"{node.name}.__doc__" in text
        else:
            continue
        if not (is_read or strict):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return ast.dump(tree)


def _is_docstring(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant(str())):
            return True
    return False


def _tokens(node: SgNode, *, keeps_comments: bool) -> Iterator[object]:
    """Yield a tree's shape and words, without ordinary comments and what a formatter is free to change."""
    kind, text, children = node.kind(), node.text(), node.children()
    if kind.endswith("comment"):
        may_be_rust_doctest = kind == "block_comment" and "```" in text
        if keeps_comments or may_be_rust_doctest or _DIRECTIVE.search(text):
            yield text
    elif kind == "string" and children:
        yield kind, text[1:-1]  # JavaScript's two quotes mean the same.
    elif not children or _VERBATIM.search(kind) or _has_unparsed_text(text, children):
        if not text.isspace():
            yield kind, text
    else:
        yield kind
        for child in _without_optional_punctuation(kind, children):
            yield from _tokens(child, keeps_comments=keeps_comments)
        yield "end"


def _has_unparsed_text(text: str, children: list[SgNode]) -> bool:
    return "".join(text.split()) != "".join("".join(child.text() for child in children).split())


def _without_optional_punctuation(kind: str, children: list[SgNode]) -> list[SgNode]:
    """Drop a comma before a closing bracket, and the semicolon that ends a statement in JavaScript."""
    code = [child for child in children if not child.kind().endswith("comment")]
    kinds = [child.kind() for child in code]
    # `(a,)` is not `(a)`, `[a,,]` is not `[a,]`, and a macro can tell any two lists apart.
    is_list = len(code) > 3 and "tuple" not in kind and "token" not in kind and kinds[-3] != ","
    if is_list and kinds[-2] == "," and kinds[-1] in (")", "]", "}"):
        return [child for child in children if child is not code[-2]]
    if kinds[-1:] == [";"] and code[-1].get_root().root().kind() == "program":
        return [child for child in children if child is not code[-1]]
    return children
