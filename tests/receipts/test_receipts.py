"""Exporting real runs, and checking them somewhere else."""

import subprocess
from pathlib import Path

import pytest
import tomlkit

from scarsd.contracts.settings import Settings
from scarsd.ledger.entries import Responded
from scarsd.receipts.materials import blobs_named, digests_in
from scarsd.receipts.rerun import rerun_environment
from tests.support import library
from tests.support.receipts import chained, new_key, seal, sections_of


def exported(project, *flags):
    path = project.home / "T-1.receipt"
    assert project.scarsd("export", "T-1", "-o", str(path), *flags).code == 0
    return path


def verify(project, path, *flags):
    outcome = project.scarsd("verify", str(path), "--json", *flags)
    assert outcome.code == (0 if outcome.json["verified"] else 1)
    return outcome.json


def move_to_a_clone(project):
    """One that has the base, and nothing that scarsd made."""
    project.git("clone", "-q", "--no-local", "--single-branch", ".", str(project.home / "clone"))
    project.root = project.home / "clone"


@pytest.mark.slow
def test_a_ticket_with_stages_sign_offs_and_feedback_verifies_far_from_its_ledger(project, subtests):
    project.configure(
        stages={"count": {"run": "echo '{\"found\": 0}' > {json}; echo counted"}},
        conditions={"clean": {"holds": "count.found == 0"}},
        approvals={"people": ["test@example.org"]},
    )
    project.script["plan"] = [library.plan(summary="Charge from the first day.\n\n---\n\nNothing else.")]

    def deliver(*flags):
        project.run(*flags).ends("waiting")
        assert project.scarsd("approve", "T-1").code == 0
        return project.run().ends("delivered").json["commit"]

    first = deliver()
    project.script.update(triage=[library.triage(job="fix")], fix=[library.fix(library.FIXED + "# From day one.\n")])
    (project.home / "review.txt").write_text("Say when it begins.\n")
    second = deliver("--feedback", str(project.home / "review.txt"))
    links, blobs = project.links(), project.repository.state.blobs

    with subtests.test("the audit and the report know every kind of entry"):
        assert project.scarsd("audit").code == 0
        page = project.scarsd("report", "T-1", "-o", "-").out
        assert all(words in page for words in ("Say when it begins.", "counted", "count.found == 0", "only asserted"))
    with subtests.test("git reads the trailers, whatever the plan says"):
        message = project.git("log", "-1", "--format=%B", first)
        parse = ["git", "interpret-trailers", "--parse"]
        lines = subprocess.run(parse, input=message, capture_output=True, text=True, check=True).stdout.splitlines()
        trailers = dict(line.split(": ") for line in lines)
        assert (trailers["Ticket"], trailers["Scarsd-Fix"]) == ("T-1", "openai/author")
        assert trailers["Scarsd-Head"] in [link.hash for link in links]
    with subtests.test("a field that names a blob has the type Blob"):
        entries = [link.entry for link in links]
        assert {name for name in digests_in(entries) if blobs.path(name).exists()} == set(blobs_named(entries))

    receipt = exported(project)
    assert receipt.read_bytes() == exported(project).read_bytes()
    project.root = project.home
    found = verify(project, receipt)
    assert (found["status"], found["commit"], found["head"]) == ("delivered", second, links[-1].hash)
    assert found["conditions"]["clean"] == found["conditions"]["signed_off"] == "true"
    assert [(each["by"], each["identity"]) for each in found["sign_offs"]] == [("test@example.org", "asserted")]
    project.scarsd("verify", str(receipt), "--rerun").is_refusal("needs a clone")


def test_what_a_forger_can_do_to_a_receipt_is_found(project, subtests):
    project.run().ends("delivered")
    key, allowed = new_key(project.home, "releases")
    _, strangers = new_key(project.home, "stranger")
    receipt, forged = exported(project, "--sign", key), project.home / "forged"
    sections, entries = sections_of(receipt), [link.entry for link in project.links()]
    files = [section for section in sections if section[0] != "entry"]

    assert verify(project, receipt, "--allowed-signers", allowed)["signature"]["signer"] == "releases"
    assert verify(project, receipt)["signature"]["signer"] is None
    with subtests.test("another signer"):
        assert "not an allowed signer" in verify(project, receipt, "--allowed-signers", strangers)["violations"][0]
    with subtests.test("the signature taken off"):
        assert verify(project, seal(forged, sections))["signature"] is None
        assert verify(project, forged, "--allowed-signers", allowed)["violations"] == ["It is not signed"]
    with subtests.test("the signature moved to another receipt"):
        armoured = receipt.read_text(errors="replace").partition("-----BEGIN SSH")[2].rpartition("\nseal")[0]
        seal(forged, sections[::-1][: len(files)] + sections[: -len(files)], lambda _: f"-----BEGIN SSH{armoured}")
        assert "not one of this receipt" in verify(project, forged, "--allowed-signers", allowed)["violations"][0]
    with subtests.test("a file left out"):
        for section in [section for section in sections if section[0] == "file"][::4]:
            assert not verify(project, seal(forged, [each for each in sections if each != section]))["verified"]
    with subtests.test("the review cut out, and the chain hashed again"):
        critic = next(
            name for name, worker in project.state().history.workers.items() if worker.record.job == "verdict"
        )
        kept = [each for each in entries if not (isinstance(each.body, Responded) and each.body.worker == critic)]
        found = " ".join(verify(project, seal(forged, [*chained(kept), *files]))["violations"])
        assert "names another chain" in found
        assert "the gate did not hold: reviewed" in found
    with subtests.test("a record that was altered is not exported, and the old file stays"):
        before = receipt.read_bytes()
        project.scarsd("export", "T-1", "-o", str(receipt), "--sign", allowed).is_refusal("could not sign")
        project.repository.state.worker(critic).transcript.write_text("{}\n")
        project.scarsd("export", "T-1", "-o", str(receipt)).is_refusal("does not verify")
        assert receipt.read_bytes() == before
        assert "This record does not verify" in project.scarsd("report", "T-1", "-o", "-").out


def test_a_rerun_has_the_sandbox_of_whoever_checks_and_not_the_receipts(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "fee").write_text("25")
    project.configure(sandbox={"read": [str(outside)]})
    needs_it = library.NEW_TEST.replace("25", f"int(open('{outside}/fee').read())")
    project.script["tests"] = [library.writes_tests({"tests/test_late.py": needs_it})]
    project.run().ends("delivered")
    receipt = exported(project)
    move_to_a_clone(project)

    outcome = project.scarsd("verify", str(receipt), "--rerun", "--json")
    assert (outcome.code, outcome.json["rerun"]) == (0, True), outcome
    assert "receipt's own test command in your sandbox" in outcome.err
    assert not list(Path(project.root, ".git").glob("scarsd*"))

    project.write({"scarsd.toml": tomlkit.dumps(project.settings | {"sandbox": {}})})
    assert any("green is false" in each for each in verify(project, receipt, "--rerun")["violations"])
    project.write({"scarsd.toml": '[sandbox]\nbackend = "none"\n'})
    project.scarsd("verify", str(receipt), "--rerun").is_refusal("never unconfined")


def test_a_record_gives_a_rerun_its_commands_and_nothing_that_opens_the_sandbox():
    recorded = Settings(
        tests={"command": "make test", "setup": "fetch", "env": {"PATH": "/home"}, "timeout_s": 99_999},
        sandbox={"backend": "none", "network": True, "read": ["/home"], "share": [".env"], "service": "serve"},
    )
    environment, own = rerun_environment(recorded, Settings(), "/bin"), Settings()
    assert environment.sandbox == own.sandbox
    assert environment.tests == own.tests.model_copy(update={"command": "make test"})
