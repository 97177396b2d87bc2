"""The team's conventions, in whole runs."""

import json
import subprocess

from scarsd.demo.scripted import HttpFault
from tests.support.library import fix, plan
from tests.support.samples import PNG

MESSAGE = "fix(loans): charge from day one\n\nThe @cached fee was late.\n\nChangelog: fixed\nReviewed-by: Ann <a@b.c>"


def test_a_typed_ticket_is_delivered_as_the_team_would(project, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    project.commit({"CLAUDE.md": "Top rule", "library/GEMINI.md": "Near rule", "till.png": ""}, "docs: add rules")
    (project.root / "till.png").write_bytes(PNG)
    for name in ("digger", "author"):
        project.settings["models"][name]["vision"] = True
    project.configure(delivery={"branch": "fix/{ticket}", "signoff": True})
    for name, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": str(key)}.items():
        project.git("config", name, value)
    refuses_pictures = lambda request: HttpFault(400) if "image_url" in json.dumps(request.body) else plan()[-1]  # noqa: E731
    project.script.update(plan=[[refuses_pictures]] * 2, fix=[fix(message=MESSAGE)])

    outcome = project.scarsd("run", "-m", "Day one is free", "-m", "![till](till.png)", "--json").ends("delivered")

    ticket, branch = outcome.json["ticket"], outcome.json["branch"]
    assert branch == f"fix/{ticket}"
    message, trailers = (project.git("log", "-1", f"--format={form}", branch) for form in ("%B", "%(trailers)"))
    assert message.startswith("fix(loans): charge from day one\n\nThe `@cached` fee was late.\n\nFails without")
    assert trailers.startswith("Changelog: fixed\nTicket: ")
    assert trailers.endswith(f"Signed-off-by: {project.repository.author()}")
    assert "Reviewed-by" not in message
    assert "BEGIN SSH SIGNATURE" in project.git("cat-file", "commit", branch)
    (fixer,), (critic,) = project.briefs("fix"), project.briefs("verdict")
    assert all(words in fixer for words in ("docs: add rules", "Top rule", "Near rule"))
    assert "charge from day one" not in critic
    bodies = [json.dumps(project.server.requests_for(job)[-1].body) for job in ("plan", "fix", "verdict")]
    assert ["data:image/png" in body for body in bodies] == [False, True, False]
    assert "till.png will be left out for openai/judge" in " ".join(outcome.err.split())
    assert project.scarsd("verify", ticket).code == 0


def test_what_could_not_be_delivered_is_refused_before_anything_is_spent(project):
    project.scarsd("run").is_refusal("No ticket is named")
    project.scarsd("run", "T-1", "-m", "Both").is_refusal("-m takes")
    project.git("branch", "fix")
    for pattern, words in (("fix", "must hold {ticket}"), ("fix/{ticket}", "fix is in the way")):
        project.configure(delivery={"branch": pattern})
        project.run().is_refusal(words)
    assert not project.server.requests
