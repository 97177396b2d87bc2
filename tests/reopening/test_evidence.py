"""A team's gate through feedback and a rebase, and what a stranger then makes of the receipt."""

from tests.support.branches import give_feedback
from tests.support.keys import new_key
from tests.support.library import FIXED, fix, triage

SCAR = 'format = 1\npaths = "*.py"\nwound = "W"\ntrap = "T"\nreflex = "R"\ncheck = "! grep -r TODO library"\n'


def test_each_tree_gets_its_own_stages_and_sign_offs_and_a_rerun_repeats_the_stages(project, tmp_path):
    key, line = new_key(project.home, "test@example.org")
    (outside := tmp_path / "outside").mkdir()
    (outside / "scan.json").write_text('{"found": 0}')
    project.commit({"signers": line})
    project.configure(
        stages={"scan": {"run": f"cp {outside}/scan.json {{json}}"}},
        conditions={"clean": {"holds": "scan.found == 0"}},
        approvals={"people": ["test@example.org"], "allowed_signers": "signers"},
        sandbox={"read": [str(outside)]},
    )

    def sign_off(outcome):
        assert list(outcome.ends("waiting").open) == ["signed_off"]
        assert project.scarsd("approve", "T-1", "--key", str(key), "--because", "Fine\x9b2J").code == 0
        return project.run().ends("delivered").json

    sign_off(project.run())
    project.script.update(triage=[triage(job="fix")], fix=[fix(f"{FIXED}# TODO\n"), fix(f"{FIXED}# Done.\n")])
    sign_off(give_feedback(project))
    revoked, (key, line) = key, new_key(outside, "test@example.org")
    project.commit({".scarsd/scars/tidy.toml": SCAR, "signers": line})
    rebased = project.run("--rebase")
    project.scarsd("approve", "T-1", "--key", str(revoked)).is_refusal("do not give")
    assert sign_off(rebased)["conditions"]["scar-tidy"] == "true"
    assert "TODO" not in project.delivered("library/loans.py")

    receipt = str(project.home / "T-1.receipt")
    assert project.scarsd("audit").code == project.scarsd("export", "T-1", "-o", receipt).code == 0
    page = project.scarsd("report", "T-1", "-o", "-").out
    assert all(words in page for words in ("scar-tidy", "SSH-signed", "recomputed the gate"))
    project.git("clone", "-q", "--no-local", "--single-branch", ".", str(project.home / "clone"))
    project.root = project.home / "clone"
    agreed = project.scarsd("verify", receipt, "--rerun", "--json")
    assert (agreed.code, "! grep -r TODO" in agreed.err, agreed.out.isascii()) == (0, True, True), agreed
    (outside / "scan.json").write_text('{"found": 2}')
    assert "clean is false" in project.scarsd("verify", receipt, "--rerun").out
