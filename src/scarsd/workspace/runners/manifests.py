"""Reading a project's manifests. They are a candidate's files, so one that is malformed reads as empty."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator

Table = dict[str, object]

_REQUIREMENTS_FILE = re.compile(r"(?:^|/)(?:[^/]*requirements[^/]*|requirements/[^/]*)\.(?:txt|in)$")
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:[\[(<>=!~;@#\\]|$)")
_NPM_VERSION = re.compile(r"[^:/]*$|(?:workspace|catalog):")


def toml_table(text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def json_table(text: str) -> Table:
    try:
        return within(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):  # The latter for an indented line after a key with no value.
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def within(table: object, *keys: str) -> Table:
    """Return the table under these keys, or an empty one."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def is_requirements(path: str) -> bool:
    return bool(_REQUIREMENTS_FILE.search(path))


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in _READERS or is_requirements(path)


def dependencies(path: str, text: str) -> set[str]:
    """Return the names of the packages that a manifest asks for."""
    return set(_READERS.get(posixpath.basename(path), _requirements)(text))


def build_requirements(pyproject: str) -> set[str]:
    lines = within(toml_table(pyproject), "build-system").get("requires")
    return set(_python_names(lines if isinstance(lines, list) else ()))


def _python_names(lines: Iterable[object]) -> Iterator[str]:
    for line in (line.strip() for line in lines if isinstance(line, str)):
        if match := _REQUIREMENT.match(line):
            yield re.sub(r"[-_.]+", "-", match[1]).lower()
        elif url := re.match(r"(?:-e\s+)?([\w+]+://)(?:[^/@\s]*@)?(\S+)", line):
            yield url[1] + url[2]


def _requirements(text: str) -> Iterable[str]:
    return _python_names(text.splitlines())


def _pyproject(text: str) -> Iterator[str]:
    table = toml_table(text)
    lists = (
        within(table, "project").get("dependencies"),
        within(table, "build-system").get("requires"),
        within(table, "tool", "uv").get("dev-dependencies"),
        *within(table, "project", "optional-dependencies").values(),
        *within(table, "dependency-groups").values(),
    )
    for lines in lists:
        yield from _python_names(lines if isinstance(lines, list) else ())
    poetry = within(table, "tool", "poetry")
    for group in (poetry, *within(poetry, "group").values()):
        yield from _python_names({*within(group, "dependencies"), *within(group, "dev-dependencies")} - {"python"})


def _setup_cfg(text: str) -> Iterable[str]:
    sections = ini_sections(text)
    lists = (sections.get("options", {}).get("install_requires"), *sections.get("options.extras_require", {}).values())
    return _requirements("\n".join(filter(None, lists)))


def _setup_py(text: str) -> Iterator[str]:
    for items in re.findall(r"""(?i)_requires?\s*=\s*[\[(]((?:"[^"]*"|'[^']*'|[^\])"'])*)""", text):
        yield from _python_names(quoted[1:-1] for quoted in re.findall(r""""[^"]*"|'[^']*'""", items))


def _package_json(text: str) -> Iterable[str]:
    table = json_table(text)
    kinds = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
    wanted = (each for kind in kinds for each in within(table, kind).items())
    # Anything but a version is another package, under whatever name it is installed.
    return (_sourced(name, None if _NPM_VERSION.match(str(spec)) else spec) for name, spec in wanted)


def _cargo(text: str) -> Iterable[str]:
    table = toml_table(text)
    owners = (table, within(table, "workspace"), *within(table, "target").values())
    kinds = ("dependencies", "dev-dependencies", "build-dependencies")
    wanted = ((name, within(spec)) for each in owners for kind in kinds for name, spec in within(each, kind).items())
    return (_sourced(str(spec.get("package", name)), spec.get("git")) for name, spec in wanted)


def _sourced(name: str, source: object) -> str:
    """Name a dependency with its source, leaving out the source's credentials and version."""
    return f"{name} from {re.sub(r'(?<=//)[^/@]*@|#.*|(?<=[a-z])@[^/:]*$', '', str(source))}" if source else name


def _go_mod(text: str) -> Iterable[str]:
    lists = re.findall(r"(?m)^[ \t]*(?:require|replace)\b[ \t]*(\([^)]*|.*)", re.sub(r"//.*", "", text))
    return re.findall(r"""([^\s"(]+)"?[ \t]+v\d""", "\n".join(lists))


_READERS: dict[str, Callable[[str], Iterable[str]]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "package.json": _package_json,
    "Cargo.toml": _cargo,
    "go.mod": _go_mod,
}
