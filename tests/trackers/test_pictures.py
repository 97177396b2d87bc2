"""Which pictures a ticket has, and where they may come from."""

import pytest

from scarsd.contracts.settings import Settings
from scarsd.contracts.ticket import Ticket
from scarsd.ledger.entries import Opened, RunConfig
from scarsd.orchestrator.intake.pictures import PICTURE_BYTES, with_pictures
from scarsd.trackers.errors import ServiceError
from scarsd.trackers.pictures import pictures_in
from tests.support.repos import Repo
from tests.support.samples import PNG
from tests.support.trackers.standin import Server

UUID = "0b9f3c1e-0000-4000-8000-123456789abc"


def test_pictures_are_found_in_each_form_but_not_in_code():
    text = """![a](a(1).png "Title") ![](<b c.png>) <img width="9" src="d?x=1&amp;y=2"> ![e][ref] [attachment: f.PNG]
[attachment: log.txt] [link](no.png) `![x](no.png)` ![again](a(1).png)
```
![x](no.png)
```
[Ref]: e.png"""
    assert pictures_in(text) == ["a(1).png", "b c.png", "d?x=1&y=2", "e.png", "f.PNG"]


def test_a_file_s_pictures_come_from_the_repository_and_each_other_is_named(tmp_path):
    repo, notices = Repo(tmp_path / "repo", {"tickets/text.png": "Not a picture"}), []
    (tmp_path / "outside.png").write_bytes(PNG)
    (repo.root / "tickets/link.png").symlink_to(tmp_path / "outside.png")
    (repo.root / "tickets/a b.png").write_bytes(PNG)
    (repo.root / "tickets/big.png").write_bytes(PNG + bytes(PICTURE_BYTES))
    with Server(lambda request: (200, PNG)) as elsewhere:
        bad = ["../../outside.png", "link.png", "text.png", "big.png", "gone.png", f"{elsewhere.origin}/a.png"]
        body = " ".join(f"![]({name})" for name in ("a%20b.png", *bad))
        ticket = Ticket(id="T-1", title="A", body=body, source="tickets/T-1.md")
        opened = Opened(ticket=ticket, base="", config=RunConfig(settings=Settings(), path=""), rubric="")
        pictures = with_pictures(repo.repository, opened, notices.append).ticket.pictures
    assert ([each.name for each in pictures if each.content], elsewhere.requests) == (["a%20b.png"], [])
    assert all(f"{name} is left out" in notice for name, notice in zip(bad, notices, strict=True))


def test_only_an_attachment_gets_the_token_and_no_other_host_is_asked(github):
    tracker = github.connect()
    for name, has_token in ((f"{github.origin}/user-attachments/assets/{UUID}", True), ("/other/raw/a.png", False)):
        github.fail("GET", "", (200, PNG))
        assert tracker.picture("1", name, 100) == PNG
        assert ("Authorization" in github.requests[-1].headers) == has_token
    with Server(lambda request: (200, PNG)) as elsewhere:
        github.fail("GET", "", (302, b"", {"Location": f"{elsewhere.origin}/a.png"}))
        for name in ("/moved.png", f"{elsewhere.origin}/attachments/{UUID}", elsewhere.origin.removeprefix("http:")):
            with pytest.raises(ServiceError, match="own host"):
                tracker.picture("1", name, 100)
    assert elsewhere.requests == []


def test_gitlab_and_jira_give_attachments_through_their_apis(start):
    gitlab, jira, upload = start("gitlab"), start("jira"), f"/uploads/{'a' * 32}/till.png"
    gitlab.fail("GET", f"/api/v4/projects/.*{upload}", (200, PNG))
    jira.fail("GET", "/issue/", (200, {"fields": {"attachment": [{"id": "7", "filename": "till.png"}]}}))
    jira.fail("GET", "/attachment/content/7", (200, PNG))
    assert gitlab.connect().picture("1", upload, 100) == jira.connect().picture("PAY-1", "till.png", 100) == PNG


def test_a_no_break_space_is_part_of_a_screenshot_s_name():
    assert pictures_in("![a](1.02\u202fPM.png) ![b]\n\n[b]: 3\u00a0PM.png") == ["1.02\u202fPM.png", "3\u00a0PM.png"]
