"""The team's template, sign-off and message, and a ticket's screenshot, on a real Gitea."""

import json

from tests.support.library import WITNESS, fix
from tests.support.pulls import BODY, TITLE, publish
from tests.support.samples import PNG
from tests.support.trackers.host import MAINTAINER

TEMPLATE = """\
## Summary
<!-- What and why? -->

## How was this tested?

## Related issue

## Checklist
- [ ] I have told support
"""
SUBJECT = "fix(loans): charge from the first late day"
MESSAGE = f"{SUBJECT}\n\nThe fee began on the second day, as @{MAINTAINER} saw. Fixes #1."


def test_a_pull_request_follows_the_team_s_conventions(project, host):
    project.commit({".gitea/PULL_REQUEST_TEMPLATE.md": TEMPLATE})
    project.settings["models"]["digger"]["vision"] = True
    project.configure(delivery={"branch": "fix/{ticket}", "signoff": True})
    publish(project, host)
    project.script["fix"] = [fix(message=MESSAGE)]
    key, token = host.issue(TITLE), {"Authorization": f"token {host.server.tokens[MAINTAINER]}"}
    path, files = f"/repos/{host.project}/issues/{key}/assets", {"attachment": ("till.png", PNG)}
    uuid = host.server.http.post(path, files=files, headers=token).raise_for_status().json()["uuid"]
    host.call("PATCH", f"/issues/{key}", body=f"{BODY}\n\n![till](/attachments/{uuid})")
    host.call("PATCH", "", private=True)

    project.run("--pr", ticket=key).ends("delivered")

    assert "data:image/png" in json.dumps(project.server.requests_for("plan")[0].body)
    [(number, title, body)] = host.pulls()
    order = ["## Summary", "The fee began", "## How was", WITNESS, "## Related", "For ticket", "- [ ] I have told"]
    assert (title, sorted(order, key=body.index)) == (SUBJECT, order)
    message = host.call("GET", f"/git/commits/{host.head(f'fix/{key}')}")["commit"]["message"]
    assert message.startswith(SUBJECT)
    assert message.endswith(f"Signed-off-by: {project.repository.author()}\n")
    host.merge(number)
    assert not host.connect().is_closed(key)
