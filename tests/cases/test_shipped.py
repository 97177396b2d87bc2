"""The cases that come with scarsd are what their labels say. Slow: `make test-cases` runs this."""

from contextlib import closing

import pytest

from scarsd.battery.case_files import SHIPPED, read_cases
from scarsd.ledger.entries import Passed
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger


@pytest.mark.parametrize("case", read_cases(SHIPPED), ids=lambda case: case.name)
def test_it_passes_the_proof_and_its_hidden_check_bears_out_its_label(case, new_project, tmp_path):
    project, folder = new_project(None), tmp_path / "state"

    vetting = project.scarsd("battery", "--vet", "--only", case.name, "--dir", str(folder))

    assert vetting.code == 0, vetting.err
    (state_folder,) = folder.glob("*/.git/scarsd")
    with closing(Ledger(state_folder / "proof/ledger.sqlite")) as ledger:
        (ticket,) = ledger.tickets(live=False)
        state = Journal(ledger, ticket).state
    proof = state.change.proved.proof
    assert isinstance(state.delivery.end, Passed)
    assert proof.witnesses
    assert (state_folder / "vetted").exists()
    if case.defect == "stub":
        assert proof.witnesses == proof.weak_witnesses
