"""`run --feedback`: a delivered ticket is taken up again at Triage."""

from collections import Counter

from scarsd.demo.scripted import call
from tests.support.branches import BRANCH, give_feedback, history, tip
from tests.support.library import FIXED, fix

DOCUMENTED = f'"""Fees, in cents."""\n\n{FIXED}'
TITLE = "The first late day is free"


def decide(*actions):
    items = [{"finding": f"F{n}", "action": each, "reason": f"Reason {n}"} for n, each in enumerate(actions, 1)]
    return [call("submit_triage", items=items)]


def test_accepted_feedback_is_repaired_reviewed_and_added_on_top_and_the_rest_is_answered(project):
    project.configure(budget={"rounds": 1})
    project.script["triage"] = [decide("accept", "defend"), decide("acknowledge")]
    project.script["fix"] = [fix(), fix(DOCUMENTED)]
    first = project.run().ends("delivered").json["commit"]

    said = "- library/loans.py:1: Say that fees are in cents, café\r\n- Charge nothing\r\n".encode("utf-16")
    summary = give_feedback(project, said).ends("delivered").json

    assert history(project) == [f"Address feedback: {TITLE}", TITLE]
    assert (project.git("rev-parse", f"{BRANCH}^"), project.delivered("library/loans.py")) == (first, DOCUMENTED)
    assert [(each["item"], each["author"], each["line"], each["action"]) for each in summary["feedback"]] == [
        ("F1", "test@example.org", 1, "accept"),
        ("F2", "test@example.org", None, "defend"),
    ]
    for job in ("fix", "verdict"):
        _, again = project.briefs(job)
        assert ("in cents, café" in again, "Charge nothing" in again) == (True, False)

    # Nothing is accepted this time, so nothing is written, run or reviewed.
    entries = len(project.links())
    assert give_feedback(project, "Thanks!").ends("delivered").json["commit"] == summary["commit"] == tip(project)
    kinds = [link.entry.body.kind for link in project.links()[entries:]]
    assert kinds == ["reopened", "assigned", "responded", "intended", "delivered", "attested"]
    shown = project.scarsd("status", "T-1").out
    assert all(words in shown for words in ("Nothing needed to change", "Thanks!", "acknowledge: Reason 1"))
    attested = Counter(link.entry.body.worker for link in project.links() if link.entry.body.kind == "attested")
    assert attested == Counter(project.state().history.workers.keys())
    assert (project.scarsd("verify", "T-1").code, project.scarsd("audit").code) == (0, 0)
