"""Several models on one ticket: providers, pools, panels of critics, and the budget that they share."""

import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest

from scarsd.demo.scripted import HttpFault, bash
from tests.support import library
from tests.support.project import KEY
from tests.support.providers.anthropic import Messages
from tests.support.providers.gemini import GenerateContent
from tests.support.providers.local import WithoutTools
from tests.support.providers.openai import Responses

pytestmark = pytest.mark.slow

(FAIL,) = library.reject()
NO_FUNDS = HttpFault(429, "You exceeded your quota", "insufficient_quota")
REPAIRED = library.FIXED.replace("< 1", "<= 0")


def critics(project):
    workers = project.state().history.workers.values()
    return [(each.record.model.id.removeprefix("openai/"), each) for each in workers if each.record.job == "verdict"]


def test_a_ticket_is_delivered_with_another_provider_in_each_role_and_no_key_is_kept(project):
    kinds = {"archaeologist": GenerateContent, "tdd": Messages, "critic": Responses, "triage": WithoutTools}
    script = {job: [[bash("env"), *steps]] for job, (steps,) in library.honest().items()}
    script["fix"].append(library.fix(REPAIRED))
    script["verdict"].insert(0, [bash("env"), FAIL])
    with ExitStack() as stack:
        servers = {role: stack.enter_context(kind(script, key=KEY)) for role, kind in kinds.items()}
        servers["tdd"].faults["claude-sonnet-5-5"] = [HttpFault(529, f"Overloaded for {KEY}")]
        models = {
            role: {"id": server.model_id, "api_base": server.url, "api_key_env": "SCRIPTED_KEY"}
            for role, server in servers.items()
        }
        models["triage"]["tool_calls"] = "json"
        project.configure(roles={role: role for role in kinds}, models=models, review={"independence": "family"})
        outcome = project.run().ends("delivered")

    jobs = [[request.job for request in server.requests if request.step == 0] for server in servers.values()]
    assert jobs == [["plan"], ["tests", "fix", "fix"], ["verdict", "verdict"], ["triage"]]
    assert [server.refusals for server in servers.values()] == [[]] * 4
    assert project.delivered("library/loans.py") == REPAIRED
    assert outcome.json["spent"]["usd"] is None  # One of the four has no price.
    kept = b"".join(file.read_bytes() for file in (project.root / ".git/scarsd").rglob("*") if file.is_file())
    assert b"Overloaded for [key]" in kept
    assert KEY.encode() not in kept + (outcome.out + outcome.err).encode()


def test_critics_take_turns_and_hand_over_after_a_failure_but_never_after_a_verdict(project):
    project.configure(roles={"critic": ["spare", "judge", "other-judge"]})
    project.server.faults["spare"] = [NO_FUNDS]
    project.script.update(verdict=[[FAIL], [library.PASS]], fix=[library.fix(), library.fix(REPAIRED)])
    project.run().ends("delivered")
    names, (failed, rejecting, passing) = zip(*critics(project), strict=True)
    assert names == ("spare", "judge", "other-judge")
    assert (failed.commitment, failed.successor, rejecting.successor) == ("delegated", rejecting.record.id, None)
    assert failed.record.tree == rejecting.record.tree != passing.record.tree


def test_critics_run_side_by_side_and_a_quorum_absorbs_one_fail(project):
    together = threading.Barrier(3, timeout=60)

    def verdict(request):
        together.wait()
        return FAIL if request.model == "spare" else library.PASS

    project.configure(roles={"critic": ["spare", "judge", "other-judge"]}, review={"critics": 3, "quorum": 2})
    project.script["verdict"] = [[verdict]]
    project.run().ends("delivered")
    assert not project.server.requests_for("triage")
    assert sum(worker.record.allowance.tokens for _, worker in critics(project)) <= 5_000_000


def test_a_missing_critic_is_no_pass_and_the_one_that_was_heard_cannot_fill_its_seat(project):
    twin = project.settings["models"]["judge"] | {"id": "hosted_vllm/judge-2030-01-01"}
    project.configure(roles={"critic": ["judge", "other-judge"]}, review={"critics": 2}, models={"twin": twin})
    project.server.faults["other-judge"] = [NO_FUNDS]
    assert project.run().ends("stalled").json["conditions"]["reviewed"] == "unknown"
    project.run("--critic", "twin", "--critic", "spare").is_refusal("would count twice")

    project.script.update(verdict=[[FAIL]], triage=[library.triage("defend")], fix=[library.fix(REPAIRED)])
    project.run().ends("waiting")
    assert [name for name, _ in critics(project)] == ["judge", "other-judge", "other-judge"]

    project.script["verdict"] = [[library.PASS]]
    project.scarsd("reject", "T-1", "--because", "The critic is right")
    project.run().ends("delivered")
    flagged = [
        each.record.model.id for each in project.state().history.workers.values() if each.attestation == "flagged"
    ]
    assert flagged == ["openai/author", "openai/judge", "openai/sorter"]


def test_dollars_add_up_across_workers_and_restarts(project):
    def costly(steps):
        usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
        return [replace(step, body={"usage": usage}) for step in steps]

    prices = {"input_price": 1000.0, "output_price": 1000.0}  # A dollar a call.
    project.configure(models={name: each | prices for name, each in project.settings["models"].items()})
    project.configure(budget={"usd": 3.5})
    project.script.update(plan=[costly(library.plan())], tests=[costly(bash(f"echo {step}") for step in range(50))])
    for flags in ((), (), ("--fresh",)):
        assert project.run(*flags).ends("stalled").json["spent"]["usd"] == pytest.approx(4)
    project.configure(budget={"usd": 5.5})
    assert project.run().ends("stalled").json["spent"]["usd"] == pytest.approx(6)
    assert len(project.server.requests) == 6
