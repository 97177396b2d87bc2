"""Turns a tool's pydantic type into a JSON schema for the model, and parses the arguments that come back."""

import inspect
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError

from scarsd.contracts.base import Frozen
from scarsd.worker.errors import BadCall
from scarsd.worker.model.replies import parse_json

Schema = dict[str, Any]
_Arguments = TypeVar("_Arguments", bound=Frozen)

_PATH_FIELDS = ("path", "files", "failing_tests", "changed_tests")


def tool_name(arguments: type[Frozen]) -> str:
    return str(arguments.model_fields["tool"].default)


@cache
def tool_schema(arguments: type[Frozen]) -> Schema:
    full = arguments.model_json_schema()
    del full["properties"]["tool"], full["description"]
    function = {
        "name": tool_name(arguments),
        "description": inspect.getdoc(arguments),
        "parameters": _portable(full, full.get("$defs", {})),
    }
    return {"type": "function", "function": function}


def _portable(schema: Schema, definitions: Schema) -> Schema:
    """Keep only the keywords that every provider accepts. Bounds are still enforced, by `parse_arguments`."""
    if "anyOf" in schema:  # An optional field, which `required` says already.
        (present,) = (option for option in schema["anyOf"] if option.get("type") != "null")
        schema = present | schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    portable = {key: schema[key] for key in ("type", "description", "enum", "required") if key in schema}
    if "items" in schema:
        portable["items"] = _portable(schema["items"], definitions)
    if "properties" in schema:
        portable["properties"] = {name: _portable(field, definitions) for name, field in schema["properties"].items()}
    return portable


def parse_arguments(arguments: type[_Arguments], given: dict[str, Any], workdir: str) -> _Arguments:
    """Raises BadCall, naming each field that is wrong."""
    parameters = tool_schema(arguments)["function"]["parameters"]
    try:
        return arguments.model_validate(_coerce(given, parameters, "", workdir))
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()]
        fields = ", ".join(parameters["properties"])
        raise BadCall(f"{'; '.join(problems[:5])}. {tool_name(arguments)} takes: {fields}.") from None


def _coerce(value: Any, schema: Schema, field: str, workdir: str) -> Any:
    """Correct a model's small mistakes, where only one thing can have been meant."""
    match schema.get("type"), value:
        case "array" | "object", str() if isinstance(parsed := parse_json(value), list | dict):
            return _coerce(parsed, schema, field, workdir)
        case "array", str() if value.split() == [value] and not {"[", ","} & set(value):  # Plainly one item.
            return _coerce([value], schema, field, workdir)
        case "array", dict():
            return _coerce([value], schema, field, workdir)
        case "array", list():
            return [_coerce(item, schema["items"], field, workdir) for item in value]
        case "object", dict():
            return {
                name: _coerce(item, schema["properties"].get(name, {}), name, workdir)
                for name, item in value.items()
                if item is not None or name in schema.get("required", ())
            }
        case "string", str() if "enum" in schema:
            return value.strip().lower()
        case "string", str() if field in _PATH_FIELDS:
            return value.removeprefix(f"{workdir}/").removeprefix("./")
    return value
