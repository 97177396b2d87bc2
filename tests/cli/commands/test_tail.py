import time

from scarsd.api.tail import Tail
from scarsd.cli.terminal.tail import print_tail
from scarsd.contracts.results import Job
from scarsd.contracts.transcript import Call, End, Note, Output, Reply, Usage
from scarsd.ledger import entries
from scarsd.ledger.watch import Watcher
from tests.support.story import HOSTILE, Story, scarsd, screen


def test_tail_shows_one_roles_whole_lines_and_how_a_lost_worker_ended(project):
    story = Story(project).planned()
    story.transcribe("T-1-0", Reply, text="DIGGING")
    worker = story.assign(Job.TESTS)
    story.transcribe(worker, Call, tool="write", arguments={"path": "a.py", "content": "one\ntwo"})
    story.transcribe(worker, Call, tool="submit", arguments={"items": [{"why": 'a "b"'}]})
    with story.transcribe(worker, Output, tool="write", text=HOSTILE).open("a") as file:
        file.write('not a line\n{"type": "note", "text": "TORN')
    story.end(worker, entries.Failed, outcome="lost", reason="It vanished")
    text = scarsd("tail", "T-1", "--role", "tdd").stdout
    for part in ("write a.py", "    two", '  items:\n    why: a "b"', "[red]:smile:shown", "lost: It vanished"):
        assert part in text
    assert not any(part in text for part in ("DIGGING", "TORN", "\x1b", "\x9b"))


def test_tail_follows_each_worker_as_it_starts_and_ends_when_the_ticket_does(project, monkeypatch):
    story = Story(project)
    happenings = [
        lambda: story.transcribe(story.assign(Job.PLAN), Note, text="FIRST"),
        lambda: story.transcribe("T-1-0", End, outcome="failed", reason="SECOND"),
        lambda: (story.transcribe(story.assign(Job.PLAN), Note, text="THIRD"), story.closed()),
    ]
    monkeypatch.setattr("scarsd.api.tail.time.sleep", lambda _: happenings.pop(0)())
    with story.driven():
        text = scarsd("tail", "T-1", "-f").stdout
    assert [text.count(word) for word in ("FIRST", "SECOND", "THIRD")] == [1, 1, 1]
    assert text.endswith("T-1 is closed.\n")


def prints(story, text):
    transcript = story.repo.state.worker(story.state.history.running[0].record.id).transcript
    transcript.parent.mkdir(parents=True, exist_ok=True)
    with transcript.open("a") as file:
        print(Output(at=0, usage=Usage(tokens=7), tool="bash", text=text).model_dump_json(), file=file)


def test_every_line_of_every_running_worker_is_labelled(project):
    Story(project, "OLD").fixed().passed().delivered()
    first = Story(project, "T-1")
    first.assign(Job.PLAN)
    prints(first, "one\ntwo")
    console = screen()
    tail = Tail(first.repo, Watcher(first.ledger), None, since=time.time())
    print_tail(console, tail.poll(), labelled=True)

    second = Story(project, "T-2").fixed()
    second.assign(Job.VERDICT)
    prints(second, HOSTILE)
    prints(first, "three")
    print_tail(console, tail.poll(), labelled=True)

    text = console.file.getvalue()
    said = [(*label.split(), words.strip()) for label, words in (line.split("│") for line in text.splitlines())]
    assert [words for ticket, _, words in said if ticket == "T-1"][1:] == ["one", "two", "three"]
    assert said[-1][:2] == ("T-2", "critic")
    assert "shown" in said[-1][2]
    assert not {"\x1b", "\x07", "\x9b"} & set(text)
    assert "OLD" not in text


def test_tail_says_when_nobody_is_at_work(project):
    assert "No worker is running" in scarsd("tail").output


def test_a_critic_that_outlives_its_ticket_is_followed_to_its_end(project):
    story = Story(project).fixed()
    critic = story.assign(Job.VERDICT)
    tail = Tail(story.repo, Watcher(story.ledger), "critic", since=0)
    assert [each.line for each in tail.poll()] == [None]
    story.closed()
    assert list(tail.poll()) == []
    story.end(critic, entries.Failed, outcome="lost", reason="It vanished")
    assert [each.line.reason for each in tail.poll()] == ["It vanished"]
