"""A team's own gate, through the command line."""

import pytest

from scarsd.ledger.entries import Staged
from scarsd.ledger.entries.statements import SignedOff
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.verification import violations
from tests.support import library
from tests.support.keys import new_key
from tests.support.library import FIXED, NEW_TEST

pytestmark = pytest.mark.slow

ANN, BOB = "ann@example.org", "bob@example.org"
COUNT_TODOS = """echo "{\\"todos\\": $(grep -r TODO library | wc -l)}" > {json}"""


def check(project, files=(), *args):
    if files is not None:
        project.git("switch", "-qC", "theirs")
        project.commit({"library/loans.py": FIXED, "tests/test_late.py": NEW_TEST, **dict(files)})
        project.git("switch", "-q", "main")
    return project.scarsd("check", "theirs", "--no-critic", "--json", *args)


def altered(project, kind, **changes):
    """What `verify` says once these fields are changed, supposing that the chain was hashed anew."""
    entries = [link.entry for link in project.links()]
    at = next(entry.seq for entry in entries if isinstance(entry.body, kind))
    entries[at] = entries[at].model_copy(update={"body": entries[at].body.model_copy(update=changes)})
    return "\n".join(violations(entries, OnDisk(project.repository)))


def test_failures_reach_triage_and_the_repair_with_their_output_and_verify_rereads_the_json(project):
    stages = {"count": {"run": COUNT_TODOS}, "lint": {"run": "! grep -rn TODO library", "after": ["count"]}}
    project.configure(stages=stages, conditions={"tidy": {"holds": "count.todos == 0"}})
    project.script["fix"] = [library.fix(FIXED + "# TODO later\n"), library.fix()]
    both = [{"finding": f"F{n}", "action": "accept", "reason": "Remove it"} for n in (1, 2)]
    project.script["triage"] = [[library.call("submit_triage", items=both)]]

    assert project.run().ends("delivered").json["conditions"]["tidy"] == "true"

    assert "count.todos == 0" in project.briefs("fix")[0]
    for brief in (*project.briefs("triage"), project.briefs("fix")[1]):
        assert "library/loans.py:7:# TODO later" in brief
        assert "count.todos is 1, and must be 0" in brief
    assert len(project.briefs("verdict")) == 1
    assert "observed absent 0 (acquired" in project.scarsd("status", "T-1", "--explain").out
    assert project.scarsd("verify", "T-1").code == 0
    assert "does not give the values" in altered(project, Staged, values={"todos": "0"})


def test_stages_hold_a_check_and_run_side_by_side(project, tmp_path):
    # Each waits for the other, so neither can end unless both run at once.
    meet = f"touch {tmp_path}/%s; until [ -e {tmp_path}/%s ]; do sleep 0.05; done"
    stages = {"one": {"run": meet % ("a", "b"), "timeout_s": 60}, "two": {"run": meet % ("b", "a"), "timeout_s": 60}}
    stages |= {"lint": {"run": "sh lint.sh", "after": ["one"]}, "late": {"run": "true", "after": ["lint"]}}
    project.commit({"lint.sh": "echo Too long; exit 3\n"})
    project.configure(stages=stages, sandbox={"backend": "none"})

    failed = check(project).ends("refused")

    assert [failed.json["conditions"][name] for name in stages] == ["true", "true", "false", "unknown"]
    assert "Too long" in project.scarsd("status", failed.json["ticket"]).out
    assert "lint.sh (named in" in check(project, {"lint.sh": "true\n"}).ends("waiting").open["checks_kept"]


def test_a_stage_that_hangs_is_unknown_and_so_is_what_it_wrote(project):
    stage = {"run": """echo '{"critical": 0}' > {json}; sleep 60""", "timeout_s": 0.5}
    project.configure(stages={"scan": stage}, conditions={"clean": {"holds": "scan.critical == 0"}})
    hung = check(project).ends("stalled")
    assert hung.json["conditions"]["scan"] == hung.json["conditions"]["clean"] == "unknown"
    assert "timed out" in hung.open["scan"]


def test_a_check_keeps_evidence_and_sign_offs_for_its_tree(project):
    outside = {"holds": 'ci.state == "green"', "evidence": "submitted"}
    project.configure(conditions={"outside": outside}, approvals={"people": ["Test@example.org"]})
    name = check(project).ends("waiting").json["ticket"]
    project.scarsd("approve", name).is_refusal("--waive outside")
    project.scarsd("evidence", "add", name, "ci.stat=green").is_refusal("Did you mean ci.state?")
    project.scarsd("evidence", "add", name, "ci.state=1").is_refusal("an integer", "Nothing is converted")
    assert "not about this tree" in project.scarsd("evidence", "add", name, "ci.state=green", "--commit", "main").out
    assert project.scarsd("evidence", "add", name, "ci.state=green", "--commit", "theirs").code == 0
    assert "identity only asserted" in project.scarsd("approve", name).out
    assert check(project, None).ends("passed").json["sign_offs"][0]["identity"] == "asserted"


def test_signatures_are_checked_against_the_pinned_signers_and_again_by_verify(project):
    (ann, line), (bob, other) = new_key(project.home, ANN), new_key(project.home, BOB)
    outside = {"holds": "ci.passed == true", "evidence": "signed", "waivable": False}
    project.configure(conditions={"outside": outside}, approvals={"people": [ANN], "allowed_signers": "signers"})
    project.run().is_refusal("allowed_signers", "Commit it")
    project.commit({"signers": line + other})
    assert list(project.run().ends("waiting").open) == ["outside"]

    project.scarsd("approve", "T-1", "--waive", "outside", "--because", "Late").is_refusal("cannot be waived")
    assert "it is not signed" in project.scarsd("evidence", "add", "T-1", "ci.passed=true").out
    project.git("config", "user.email", BOB)
    assert project.scarsd("evidence", "add", "T-1", "ci.passed=true", "--key", str(bob)).code == 0
    project.scarsd("approve", "T-1", "--key", str(bob)).is_refusal(f"signed off by {ANN}")

    project.git("config", "user.email", ANN)
    project.commit({"signers": other.replace(BOB, ANN)})
    project.scarsd("approve", "T-1").is_refusal("must be SSH-signed")
    project.scarsd("approve", "T-1", "--key", str(bob)).is_refusal("do not give")
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingkey", str(ann))
    assert "SSH-signed" in project.scarsd("approve", "T-1").out

    project.run().ends("delivered")
    assert f"Scarsd-Approved: {ANN} (signed)" in project.git("log", "-1", "scarsd/T-1")
    assert project.scarsd("export", "T-1", "-o", str(project.home / "receipt")).code == 0
    assert project.scarsd("verify", str(project.home / "receipt")).code == 0
    assert f"does not bear the signature of {ANN}" in altered(project, SignedOff, because="Never said")


def test_a_mistyped_stage_is_refused_before_anything_is_spent(project):
    project.configure(stages={"quiet": {"run": "! gerp -rn TODO library"}})
    project.run().is_refusal("The stage quiet", "gerp was not found")
    assert not project.server.requests
