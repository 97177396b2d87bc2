"""What a reader is told beside the verdict."""

from scarsd.contracts.settings import TeamCondition
from scarsd.contracts.team import TeamGate
from scarsd.ledger.entries import Resumed
from scarsd.ledger.entries.statements import Submitted
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.views.cautions import cautions
from tests.support.ledgers import WITNESS, config, fixed


def told(history):
    return list(cautions(history.state, GateStatus(history.state)))


def test_the_usual_proof_needs_no_caution():
    assert told(fixed().prove().judge("pass")) == []


def test_each_way_of_asking_for_less_is_named():
    lax = fixed(review={"independence": "process"}, sandbox={"backend": "none"}).prove(weak_witnesses=(WITNESS,))
    for caution, words in zip(told(lax), ("own model", "could not load", "without a sandbox"), strict=True):
        assert words in caution


def test_submitted_evidence_is_named_only_where_it_counted():
    conditions = {
        "lenient": TeamCondition(holds="ALL(ci.failures == 0)", evidence="submitted"),
        "strict": TeamCondition(holds="ci.failures == 0", evidence="signed"),
    }
    history = fixed().prove().add(Submitted(person="ci@example.org", tree="fix", values={"ci.failures": "0"}))
    history.state.opened = history.state.opened.model_copy(update={"gate": TeamGate(conditions=conditions)})
    assert told(history) == ["lenient rests on evidence that scarsd did not observe, submitted by ci@example.org."]


def test_a_later_sandbox_does_not_hide_work_that_was_done_without_one():
    history = fixed(sandbox={"backend": "none"}).add(Resumed(config=config()))
    assert told(history) == ["An earlier worker's commands ran without a sandbox."]


def test_a_commit_that_is_delivered_again_is_not_taken_to_name_the_whole_record():
    history = fixed().prove().judge("pass").deliver()
    assert told(history) == []
    assert "does not name the rest" in told(history.reopen("Why?").sort("defend").deliver())[0]
