import os
import time

import pytest
import trio
import trio.testing

from scarsd.cli.terminal.live import show_progress
from scarsd.contracts.results import Job
from scarsd.contracts.transcript import Call, Output
from scarsd.views import narration
from scarsd.workspace.runs.progress import RunProgress
from tests.support.story import HOSTILE, Story, screen


def watch(story, meanwhile, *, terminal=False, tickets=("T-1",), linger_s=0):
    console = screen(terminal=terminal)

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(show_progress, story.repo.root, tickets, console)
            await trio.testing.wait_all_tasks_blocked()
            meanwhile()
            await trio.sleep(linger_s)
            nursery.cancel_scope.cancel()

    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
    return console.file.getvalue()


def test_a_pipe_gets_plain_lines_up_to_the_very_last(project):
    story = Story(project)
    text = watch(story, lambda: story.fixed().passed().delivered())
    assert "made-up/tdd is writing the fix" in text
    assert "delivered scarsd/T-1" in text.splitlines()[-1]
    assert "\x1b" not in text


def test_a_late_watcher_is_told_who_is_at_work_and_not_the_past(project):
    story = Story(project).fixed()
    story.assign(Job.VERDICT)
    (line,) = watch(story, lambda: None).splitlines()
    assert line.endswith("made-up/critic is reviewing the change")


def test_a_ticket_may_open_after_the_view_and_each_line_names_its_own(project):
    text = watch(Story(project), lambda: Story(project, "T-2").offer(), tickets=("T-1", "T-2"))
    assert {line.split()[1] for line in text.splitlines()} == {"T-2"}


def test_a_terminal_shows_the_stage_the_model_its_last_action_and_the_spend(project):
    story = Story(project).planned()

    def work():
        worker = story.assign(Job.TESTS)
        story.transcribe(worker, Call, tool="bash", arguments={"command": f"echo {HOSTILE}"})
        story.transcribe(worker, Output, tool="bash", text="done")

    text = watch(story, work, terminal=True, linger_s=1)
    for part in ("✓ plan  ● tests  · fix", "made-up/tdd", "$ echo", "[red]:smile:shown", "2,000 tokens, $0.50"):
        assert part in text
    assert "\x1b[2J" not in text


def test_runs_in_which_no_test_has_ended_are_said_to_be_building():
    runs = [RunProgress(ticket="T-1", square="mutant", started=0, done=0, total=None)] * 2
    assert narration.tests_done(runs) == "building or starting the tests: mutant"


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_run_shows_its_tests_done_once_and_not_another_tickets_or_a_dead_one(project, terminal):
    story = Story(project).fixed()
    folder = story.repo.state.running
    folder.mkdir(parents=True)
    for ticket, square, total in [
        ("T-1", "green", 2000),
        ("T-1", "replay", None),
        ("T-2", "red", 5),
        ("T-1", "dead", 5),
    ]:
        progress = RunProgress(ticket=ticket, square=square, started=time.time() - 60, done=1200, total=total)
        (folder / square).write_text(progress.model_dump_json())
    os.utime(folder / "dead", (0, 0))

    text = watch(story, lambda: None, terminal=terminal, linger_s=1)

    assert "tests done: green 1,200/2,000, replay 1,200" in text
    assert terminal or len(text.splitlines()) == 1
