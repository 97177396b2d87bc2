"""`verify` finds what was done to a record afterwards."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from scarsd.ledger.entries import DeliveryPrepared, Proved, ReprosAdded, Responded, Resumed
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.verification import violations
from tests.support.ledgers import candidate, config, fixed

EDITS = {
    "altered": ["UPDATE entries SET text = replace(text, 'first day', 'third day') WHERE seq = 2"],
    "removed": ["DELETE FROM entries WHERE seq = 3"],
    "cut short": ["DELETE FROM entries WHERE seq > 9"],
    "reordered": [
        "UPDATE entries SET seq = -1 WHERE seq = 3",
        "UPDATE entries SET seq = 3 WHERE seq = 4",
        "UPDATE entries SET seq = 4 WHERE seq = -1",
    ],
}


def test_any_change_to_the_ledger_or_the_files_that_it_names_fails(project, subtests):
    project.run().ends("delivered")
    assert project.scarsd("verify", "T-1").code == 0
    folder, state = project.repository.state, project.state()
    backup = shutil.copy(folder.ledger, project.home)

    for name, statements in EDITS.items():
        with subtests.test(name):
            with closing(sqlite3.connect(folder.ledger)) as db, db:
                for statement in statements:
                    db.execute(statement)
            assert project.scarsd("verify", "T-1").code == 1
        shutil.copy(backup, folder.ledger)

    critic = list(state.history.workers.values())[-1].record
    green = state.change.proved.runs["green"][0]
    for path in (
        folder.worker(critic.id).transcript,
        *map(folder.blobs.path, (critic.brief, green.report, *green.raw)),
    ):
        with subtests.test(path.name):
            content = path.read_bytes()
            path.write_bytes(content + b" ")
            assert project.scarsd("verify", "T-1").code == 1
            path.write_bytes(content)
    assert project.scarsd("verify", "T-1").code == 0


def test_conclusions_are_recomputed_so_a_chain_that_was_rehashed_still_fails(project):
    project.run().ends("delivered")
    entries, materials = [link.entry for link in project.links()], OnDisk(project.repository)

    def with_invented_witness(entry):
        if not isinstance(entry.body, Proved):
            return entry
        proof = entry.body.proof.model_copy(update={"witnesses": ("tests/test_late.py::test_invented",)})
        return entry.model_copy(update={"body": entry.body.model_copy(update={"proof": proof})})

    def is_verdict(entry):
        return isinstance(entry.body, Responded) and entry.body.result.tool == "submit_verdict"

    assert "witnesses" in violations(list(map(with_invented_witness, entries)), materials)[0]
    assert "gate did not hold: reviewed" in violations([each for each in entries if not is_verdict(each)], materials)[0]


def said_of_the_last(history):
    """These histories have no files, so only what is said of the last entry means anything."""
    materials = SimpleNamespace(blob=lambda _: b"", commit=lambda _: b"")
    last = [entry for entry in history.entries if entry.body.kind != "attested"][-1]
    return " ".join(each for each in violations(history.entries, materials) if each.startswith(f"Entry {last.seq} "))


@pytest.mark.parametrize(
    "forge",
    [
        lambda history: history.deliver().add(ReprosAdded(candidate=candidate("another"))),
        lambda history: history.deliver().say("ann"),
        lambda history: history.add(DeliveryPrepared(commit="fix", tree="fix")).say("ann"),
        lambda history: history.add(DeliveryPrepared(commit="fix", tree="fix")).judge("pass"),
    ],
)
def test_nothing_can_be_added_behind_the_entry_that_the_commit_names(forge):
    assert "after the gate was passed" in said_of_the_last(forge(fixed().prove().judge("pass")))


def test_a_resume_cannot_change_what_done_means():
    def resumed(**settings):
        return said_of_the_last(fixed(review={"critics": 2}).add(Resumed(config=config(**settings))))

    assert resumed(review={"critics": 2}, budget={"rounds": 9}) == ""
    assert "pinned: review, tests" in resumed(tests={"quarantine": ["tests/test_old.py"]})


def test_a_signature_cannot_bring_its_own_allowed_signers():
    assert "other allowed signers" in said_of_the_last(fixed().prove().judge("pass").say("ann", signers="the forger's"))
