"""Answers an agent's event: it notes the start of a turn, and judges its end."""

import json
import shlex
from pathlib import Path
from typing import Literal, TypedDict

from pydantic import BaseModel, ValidationError

from scarsd.api.turns import branch_left_behind, current_tree, note_start, recall_start, repository_at, turn_change
from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.decoding import decode
from scarsd.contracts.text import clipped, printable
from scarsd.gate.truth import Truth
from scarsd.hook.agents import END_EVENTS, SETTINGS_FILES, START_EVENTS
from scarsd.hook.memory import Memory, latest_prompt, remembering
from scarsd.workspace.git.repository import Repository

_BLOCKS_A_TURN = 3
CUT_OFF = "The hook was ended before it finished. If the tests need longer, raise its timeout in the agent's settings."
_USAGE = "`scarsd hook` is for a coding agent to run. Set it up with `scarsd init --hook claude|codex|gemini`."


class Event(BaseModel):
    """The fields that every agent sends. The others are ignored."""

    session_id: str
    cwd: Path
    hook_event_name: str
    stop_hook_active: bool | None = None


class Reply(TypedDict, total=False):
    """Codex refuses a reply with any other key."""

    decision: Literal["block"]
    reason: str
    systemMessage: str


def answer(content: bytes) -> Reply:
    """Reply to an event. Whatever goes wrong is told to the person, and never holds the agent."""
    try:
        return _answer(_parse(content))
    except (SetupError, OSError) as error:
        return not_checked(explain(error))
    except Exception as error:
        return not_checked(f"scarsd crashed with {error!r}. Run `scarsd check` to see more.")


def not_checked(cause: str) -> Reply:
    return {"systemMessage": f"scarsd did not check this turn: {clipped(printable(cause), 1500)}"}


def _parse(content: bytes) -> Event:
    try:
        # Not pydantic's parser, which would refuse the event for half of an emoji in a prompt.
        return Event.model_validate(json.loads(decode(content).text))
    except ValidationError as error:
        fields = ", ".join(str(each["loc"][0]) for each in error.errors() if each["loc"])
        problem = f"has no usable {fields}" if fields else "is not a JSON object"
    except ValueError:
        problem = "is not valid JSON"
    raise SetupError(f"The event on standard input {problem}. {_USAGE}")


def _answer(event: Event) -> Reply:
    if event.hook_event_name not in START_EVENTS | END_EVENTS or not (repo := repository_at(event.cwd)):
        return {}
    with remembering(repo, event.session_id) as memory:
        was_cut_off, memory.was_cut_off = memory.was_cut_off, False
        if event.hook_event_name in START_EVENTS:
            memory.next_start = note_start(repo)
            return {"systemMessage": f"scarsd did not check the last turn: {CUT_OFF}"} if was_cut_off else {}
        began = latest_prompt(repo, event.session_id)
        if not memory.next_start and began > (memory.start.time if memory.start else 0):
            memory.next_start = recall_start(repo, began)
        memory.enter_turn(is_retry=bool(event.stop_hook_active))
        return _judge(repo, memory)


def _judge(repo: Repository, memory: Memory) -> Reply:
    tree = current_tree(repo)
    if tree == memory.settled:
        return {}
    if not (change := turn_change(repo, memory.start, tree, SETTINGS_FILES)):
        if memory.start and (branch := branch_left_behind(repo, memory.start)):
            return not_checked(f"Its commits are on another branch. Run `scarsd check {shlex.quote(branch)}`.")
        return {}
    if tree in memory.unproven:
        return {"systemMessage": memory.unproven[tree]}

    # A turn that changed nothing does not pay for these imports.
    from scarsd.api.turn_check import check_turn
    from scarsd.hook.messages import for_agent, for_person

    try:
        report = check_turn(repo, change)
    except BaseException as error:
        memory.was_cut_off = not isinstance(error, Exception)
        raise
    # A person could waive `pinned`, but the agent can meet it with more tests.
    if report.summary.status != "refused" and report.summary.conditions.get("pinned") is not Truth.FALSE:
        memory.settled = None if report.summary.status == "stalled" else tree
        return {"systemMessage": for_person(report)}
    memory.unproven[tree] = for_person(report)
    if memory.blocks >= _BLOCKS_A_TURN:
        return {"systemMessage": memory.unproven[tree]}
    memory.blocks += 1
    memory.was_sent_back = True
    return {"decision": "block", "reason": for_agent(report)}
