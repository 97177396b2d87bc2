"""`status --watch`, and `tail` with no ticket."""

import time

from scarsd.api.status import Board
from scarsd.api.tail import Tail
from scarsd.cli.terminal.board import frame
from scarsd.cli.terminal.tail import print_tail
from scarsd.contracts.results import Job
from scarsd.contracts.transcript import Output, Usage
from scarsd.ledger.watch import Watcher
from tests.support.story import HOSTILE, Story, scarsd, screen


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


def test_the_board_puts_what_needs_a_person_first_and_fits_the_screen(project):
    stories = [Story(project, f"T-{number}", title=HOSTILE) for number in range(6)]
    board = Board(stories[0].repo, Watcher(stories[0].ledger))
    assert len(board.poll()) == 6
    assert board.poll() == []

    stories[4].offer(status="contradicted")
    stories[0].fixed().passed().delivered()
    assert [view.summary.ticket for view in board.poll()] == ["T-0", "T-4"]

    rows = frame(board, width=50, height=6).plain.splitlines()
    assert rows[0].startswith("1 waiting, 4 stalled, 1 delivered")
    assert rows[2].split()[:2] == ["T-4", "waiting"]
    assert (len(rows), rows[-1]) == (6, "and 3 more")
    assert max(map(len, rows)) <= 50
