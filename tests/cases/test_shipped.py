"""The cases that come with scarsd are what their labels say. Slow: `make test-cases` runs this."""

from contextlib import closing

import pytest

from scarsd.battery.casebook import SHIPPED, read_cases
from scarsd.battery.preparation import Request, prepare
from scarsd.battery.staging import Stage
from scarsd.ledger.entries import Passed
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger


@pytest.mark.parametrize("case", read_cases(SHIPPED), ids=lambda case: case.name)
def test_it_passes_the_proof_and_its_hidden_check_bears_out_its_label(case, new_project, tmp_path, monkeypatch):
    project, folder = new_project(None), tmp_path / "state"

    vetting = project.scarsd("battery", "--vet", "--only", case.name, "--dir", str(folder))

    assert vetting.code == 0, vetting.err
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.home))
    stage = Stage(case, prepare(project.root, Request(folder=folder, vet_only=True)).conditions)
    with closing(Ledger(stage.proof)) as ledger:
        state = Journal(ledger, stage.ticket.id).state
    proof = state.change.proved.proof
    assert isinstance(state.delivery.end, Passed)
    assert proof.witnesses
    assert stage.vetted.exists()
    if case.defect == "stub":
        assert proof.witnesses == proof.weak_witnesses
