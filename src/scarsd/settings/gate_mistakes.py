"""Finds the stages and conditions of a team's gate that could never run, or never be true."""

import re
from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter

from scarsd.contracts.settings import Settings
from scarsd.contracts.team import JSON_PLACEHOLDER
from scarsd.contracts.versions import FIRST_RULES
from scarsd.gate.conditions import Predicate, Requirement, leaves
from scarsd.gate.evidence import Integrity, Policy
from scarsd.gate.expressions import parse
from scarsd.gate.rules import reserved_names
from scarsd.gate.team import OWN_FACTS, REQUIRED, SCARSD, SIGNED_OFF, requirement_of, source_and_path
from scarsd.settings.mistakes import Mistake, suggestion

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
# A name that later rules reserve is refused only when a ticket is opened, so that older tickets can still use it.
_BUILT_IN = {SIGNED_OFF, *reserved_names(FIRST_RULES)}


def gate_mistakes(settings: Settings) -> Iterator[Mistake]:
    yield from _name_mistakes(settings)
    yield from _stage_mistakes(settings)
    written: dict[str, Requirement] = {}
    for name, condition in settings.conditions.items():
        try:
            written[name] = _require_decidable(requirement_of(name, condition), settings)
        except ValueError as error:
            yield Mistake(("conditions", name), f"in conditions.{name}.holds, {_sentence(error)}")
    if settings.gate.require is not None and len(written) == len(settings.conditions):
        try:
            _require_decidable(
                parse(settings.gate.require, Policy(), lambda name: _condition_named(name, written, settings)), settings
            )
        except ValueError as error:
            yield Mistake(("gate", "require"), f"in gate.require, {_sentence(error)}")


def _sentence(error: ValueError) -> str:
    return f"{str(error).rstrip('.')}.".replace("?.", "?")


def _name_mistakes(settings: Settings) -> Iterator[Mistake]:
    for section, names in (("stages", settings.stages), ("conditions", settings.conditions)):
        for name in names:
            if not _NAME.fullmatch(name):
                problem = "needs a name of up to 64 letters, digits, _ and -, with a letter first"
            elif name in (*_BUILT_IN, REQUIRED, SCARSD):
                problem = "has a name that is built into the gate"
            elif section == "conditions" and name in settings.stages:
                problem = "has the name of a stage, which is a condition too"
            else:
                continue
            yield Mistake((section, name), f"{section}.{name} {problem}. Rename it.")


def _stage_mistakes(settings: Settings) -> Iterator[Mistake]:
    stages = settings.stages
    for name, stage in stages.items():
        if not stage.run.strip():
            yield Mistake(("stages", name), f"stages.{name}.run is empty, and could never fail. Give it a command.")
        for earlier in (each for each in stage.after if each not in stages):
            remedy = "Stages follow the proof anyway: remove it." if earlier in _BUILT_IN else _choices(earlier, stages)
            yield Mistake(("stages", name), f"stages.{name}.after names {earlier}, which is no stage. {remedy}")
    try:
        TopologicalSorter({name: stage.after for name, stage in stages.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield Mistake(("stages", cycle[0]), f"the stages form a cycle: {' after '.join(cycle)}. Remove one `after`.")


def _condition_named(name: str, written: dict[str, Requirement], settings: Settings) -> Requirement:
    if name in _BUILT_IN or name in settings.stages:
        raise ValueError(f"{name} is always required, and gate.require can only add to the gate. Leave it out")
    if name not in written:
        raise ValueError(f"there is no condition {name}. {suggestion(name, written) or f'Add [conditions.{name}]'}")
    return written[name]


def _require_decidable(requirement: Requirement, settings: Settings) -> Requirement:
    for leaf in leaves(requirement):
        if problem := _why_undecidable(leaf, settings):
            raise ValueError(problem)
    return requirement


def _why_undecidable(leaf: Predicate, settings: Settings) -> str | None:
    source, path = source_and_path(leaf)
    signed = leaf.policy.integrity is Integrity.SIGNED
    if source == SCARSD:
        if path not in OWN_FACTS:
            return f"scarsd has no fact {path}. {_choices(path, OWN_FACTS)}"
        if type(leaf.expected) is not int:
            return f"scarsd.{path} is a count. Compare it with a whole number"
        return f"scarsd observes {path} itself, and nobody signs it. Move it to another condition" if signed else None
    if leaf.policy.submitted:
        if signed and settings.approvals.allowed_signers is None:
            return "signed evidence needs keys to check it against. Set approvals.allowed_signers"
        return None
    if source not in settings.stages:
        remedy = f'Add [stages.{source}], or accept it from outside with evidence = "submitted" in a condition'
        return f"there is no stage {source}. {suggestion(source, [*settings.stages, SCARSD]) or remedy}"
    if JSON_PLACEHOLDER not in settings.stages[source].run:
        return f"the stage {source} writes no JSON. Have its command write to {JSON_PLACEHOLDER}"
    return None


def _choices(word: str, choices: Collection[str]) -> str:
    return suggestion(word, choices) or f"Choose from {', '.join(choices)}."
