"""What each tool does."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import trio

from scarsd.api.check import prepare_check, run_check
from scarsd.api.diff import diff
from scarsd.api.driving import Frontend
from scarsd.api.progress import ProgressFeed, watch_progress
from scarsd.api.run import RunOptions, detach_tickets, setting_flags
from scarsd.api.status import inbox, status
from scarsd.contracts.base import SetupError
from scarsd.contracts.text import clipped, spelled_out, storable
from scarsd.execution.concurrency import in_abandoned_thread, in_thread
from scarsd.mcp.arguments import LONGEST_CALL_S, Check, Diff, Run, Status
from scarsd.mcp.jobs import Job, Jobs
from scarsd.views.narration import narrate, tests_done
from scarsd.views.summary import Summary

Reply = dict[str, object]
_POLL_S = 0.25
_HEARTBEAT_S = 5
_LONGEST_PATCH = 60_000


@dataclass(frozen=True)
class Call:
    """One call of a tool. `agent` is the client, as the ledger names it."""

    folder: Path
    jobs: Jobs
    agent: str
    report: Callable[[str], Awaitable[None]]

    async def check(self, given: Check) -> Reply:
        async def work(job: Job) -> None:
            prepared = await in_abandoned_thread(
                prepare_check,
                self.folder,
                given.branch,
                base=given.base,
                ticket=given.ticket,
                with_critic=not given.no_critic,
                proof=None if given.proof == "auto" else given.proof,
                pinned=given.pinned,
                by_agent=True,
                notify=job.notices.append,
            )
            job.ticket = prepared.opened.ticket.id
            result = await run_check(prepared, Frontend(job.notices.append), self.agent)
            job.result = result.reports[0].summary

        job = self.jobs.start(work)
        try:
            return await self._follow(job, given.wait_s)
        except trio.Cancelled:
            job.scope.cancel()
            raise

    async def run(self, given: Run) -> Reply:
        if (given.ticket is None) == (given.message is None):
            raise SetupError("Give either ticket, which is an id, a file or a URL, or message, which is its text.")
        flags = setting_flags(given.rounds, archaeologist=given.archaeologist, tdd=given.tdd, triage=given.triage)
        text = storable(given.message or "").encode()
        options = RunOptions(
            flags, given.base, given.fresh, given.plan_only, given.pr, given.rebase, given.feedback, text, self.agent
        )

        async def work(job: Job) -> None:
            names = ["-" if given.ticket is None else given.ticket]
            summaries = await in_thread(detach_tickets, self.folder, names, options, job.notices.append)
            job.ticket = summaries[0].ticket

        return await self._follow(self.jobs.start(work), given.wait_s)

    async def status(self, given: Status) -> Reply:
        if given.ticket is None:
            found = await in_thread(inbox, self.folder, everything=given.all)
            notices = [text for text in (found.polling_error, *map(str, found.unusable)) if text]
            return {"tickets": [view.summary.model_dump(mode="json") for view in found.tickets], "notices": notices}
        if (job := self.jobs.by_name.get(given.ticket)) is None:
            job = Job(ticket=(await in_thread(status, self.folder, given.ticket)).summary.ticket)
            job.ended.set()
        return await self._follow(job, given.wait_s)

    async def diff(self, given: Diff) -> str:
        ticket, patch = await in_thread(diff, self.folder, given.ticket)
        if patch is None:
            return f"{ticket} has no change to show."
        whole = f"\n`scarsd diff {ticket}` prints all of it." if len(patch) > _LONGEST_PATCH else ""
        return spelled_out(clipped(patch, _LONGEST_PATCH)) + whole

    async def _follow(self, job: Job, wait_s: float) -> Reply:
        """Report progress until the work halts or the time is up. Even with no wait, let it reach the ledger."""
        began = reported = trio.current_time()
        feed: ProgressFeed | None = None
        with ExitStack() as stack:
            while True:
                summary, now = await self._summary(job), trio.current_time()
                if job.ticket and not feed:
                    feed = stack.enter_context(watch_progress(self.folder, [job.ticket]))
                lines = [f"{event.speaker}: {narrate(event.body)}" for event in feed.poll()] if feed else []
                if not lines and now - reported >= _HEARTBEAT_S:
                    runs = feed.test_runs(job.ticket) if feed and job.ticket else []
                    lines = [tests_done(runs) if runs else "still working"]
                for line in lines:
                    reported = now
                    await self.report(line)
                is_enough = summary and (summary.status != "running" or now - began >= wait_s)
                if is_enough or now - began >= LONGEST_CALL_S:
                    return _reply(job, summary)
                await trio.sleep(_POLL_S)

    async def _summary(self, job: Job) -> Summary | None:
        """Return None until the ledger speaks of this job, and not of an earlier check of the same tree."""
        has_ended = job.ended.is_set()
        if job.error:
            raise job.error
        if job.result or job.ticket is None:
            return job.result
        try:
            summary = (await in_thread(status, self.folder, job.ticket)).summary
        except SetupError:
            if has_ended:
                raise
            return None
        return summary if has_ended or summary.status == "running" else None


def _reply(job: Job, summary: Summary | None) -> Reply:
    reply: Reply = summary.model_dump(mode="json") if summary else {"ticket": job.name, "status": "running"}
    if job.notices:
        reply["notices"] = list(job.notices)
    if reply["status"] == "running":
        # Two checks of one tree share an id, though they may ask for different proofs.
        name = job.ticket if job.ended.is_set() else job.name
        reply["ask_again"] = {"tool": "status", "arguments": {"ticket": name, "wait_s": LONGEST_CALL_S}}
    return reply
