"""What an entry can store, one line for each key and type. `schema-N.txt` lists what format N added.

`python tests/golden/test_schema.py` appends what is new to the current format's file.
"""

import json
from pathlib import Path

from scarsd.contracts.versions import LEDGER_FORMAT
from scarsd.ledger.entries import Entry

_PROSE = {"title", "description", "discriminator"}
_TAGS = ("kind", "tool")


def snapshot(number):
    return Path(__file__).with_name(f"schema-{number}.txt")


def recorded(last=LEDGER_FORMAT):
    files = filter(Path.exists, map(snapshot, range(1, last + 1)))
    return {line for file in files for line in file.read_text().splitlines()}


def current():
    schema = Entry.model_json_schema()

    def lines(node, path, default=""):
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            yield from lines(schema["$defs"][name], path, default)
        elif members := node.get("anyOf") or node.get("oneOf"):
            for member in members:
                yield from lines(member, path, default)
        elif "enum" in node or "const" in node:
            for value in node.get("enum") or [node["const"]]:
                yield f"{path}: {json.dumps(value)}{default}"
        elif "properties" in node:
            tags = [node["properties"].get(tag, {}).get("const") for tag in _TAGS]
            path += "".join(f"<{tag}>" for tag in tags if tag)
            yield f"{path}: object{default}"
            for key, field in node["properties"].items():
                yield from lines(field, f"{path}.{key}", "" if key in node.get("required", ()) else _default(field))
        else:
            rest = {key: value for key, value in node.items() if key not in {*_PROSE, "default"}}
            for key in ("items", "additionalProperties"):
                if isinstance(rest.get(key), dict):
                    yield from lines(rest.pop(key), f"{path}[]")
            kind = rest.pop("type", "any")
            limits = "".join(f" {key}={json.dumps(value)}" for key, value in sorted(rest.items()))
            yield f"{path}: {kind}{limits}{default}"

    return set(lines(schema, "entry"))


def _default(field):
    """A nested model's default is that of each of its fields, and those have their own lines."""
    is_model = "$ref" in field and isinstance(field.get("default"), dict)
    return " = {}" if is_model else f" = {json.dumps(field.get('default', '(computed)'))}"


def _path(line):
    return line.partition(": ")[0]


def _without_defaults(lines):
    return {line.partition(" = ")[0] for line in lines}


def test_nothing_stored_is_removed_or_narrowed():
    assert sorted(_without_defaults(recorded()) - _without_defaults(current())) == []


def test_a_key_that_older_records_lack_keeps_its_default():
    """Every record spells out the keys of format 1, so their defaults say nothing about what a record means."""
    first = set(map(_path, recorded(1)))
    assert sorted(line for line in recorded() - current() if _path(line) not in first) == []


def test_every_addition_is_recorded():
    assert sorted(current() - recorded()) == [], (
        f"If format {LEDGER_FORMAT} is released, raise the formats in contracts/versions.py. Then run this file."
    )


def test_a_key_added_to_an_older_object_has_a_default():
    older = set(map(_path, recorded(LEDGER_FORMAT - 1)))
    added = [line for line in current() if _path(line) not in older and _path(line).rpartition(".")[0] in older]
    # A new kind of entry, and the items of a new list, are no keys.
    keys = [line for line in added if not _path(line).endswith((">", "[]"))]
    assert [line for line in keys if " = " not in line] == []


if __name__ == "__main__":
    new = sorted(current() - recorded())
    with snapshot(LEDGER_FORMAT).open("a") as file:
        file.writelines(f"{line}\n" for line in new)
