from contextlib import closing

import trio
from trio.testing import MockClock

from scarsd.ledger.entries import Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.waiting import until_recorded
from tests.support.ledgers import opened


def test_many_tickets_share_one_poll_and_each_hears_of_its_stop(tmp_path):
    queries, stopped, names = [], [], [f"T-{number}" for number in range(10)]

    async def wait(journal):
        await until_recorded(journal, lambda: journal.state.run.stop)
        stopped.append(journal.ticket)

    async def main():
        async with trio.open_nursery() as nursery:
            for name in names:
                nursery.start_soon(wait, Journal(ledger, name))
            await trio.sleep(1)
            ledger._db.set_trace_callback(queries.append)
            await trio.sleep(1)
            assert len(queries) <= 11
            for count, name in enumerate(names, 1):
                Journal(ledger, name).record(Stopped(because="Wait."))
                await trio.sleep(0.25)
                assert stopped == names[:count]

    with closing(Ledger(tmp_path / "ledger.sqlite")) as ledger:
        for name in names:
            Journal(ledger, name).record(opened())
        trio.run(main, clock=MockClock(autojump_threshold=0))
