import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
import trio
from trio.testing import MockClock

from scarsd.contracts.settings import Model
from scarsd.execution.executor import Capacity, OutOfFunds
from scarsd.orchestrator.daemon.limits import LimitedExecutor, SpendCap

PRICED = SimpleNamespace(pool=lambda _: [Model(id="made-up/model", input_price=1, output_price=1)])


class SimulatedExecutor:
    """Workers that take some seconds on a virtual clock, and spend what they want or what they are allowed."""

    def __init__(self):
        self.at_once = self.most_at_once = self.spent = 0
        self.order = []

    @asynccontextmanager
    async def room(self, ticket, workers):
        yield Capacity(workers)

    async def start(self, record):
        self.order.append(record.ticket)
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)

    def attach(self, record):
        async def wait():
            await trio.sleep(record.seconds)
            cost = min(record.wants, record.allowance.usd or record.wants)
            self.at_once -= 1
            self.spent += cost
            return SimpleNamespace(last=SimpleNamespace(usage=SimpleNamespace(usd=cost)))

        return SimpleNamespace(wait=wait)


def serve(ranks, jobs, spend_cap=None, rounds=1, seed=0):
    inner, chance, refused = SimulatedExecutor(), random.Random(seed), []

    async def ticket(limited, name, rank):
        state = SimpleNamespace(rank=rank, ticket=SimpleNamespace(id=name), settings=PRICED)
        for number in range(rounds):
            try:
                async with limited.room(state, chance.choice([1, 1, 3]) if rounds > 1 else 1) as room:
                    seconds = chance.uniform(1, 9)
                    for seat in range(room.workers):
                        await trio.sleep(0.1)
                        allowance, wants = SimpleNamespace(usd=room.usd), chance.uniform(0.1, 1)
                        fields = {"ticket": name, "allowance": allowance, "seconds": seconds, "wants": wants}
                        await limited.start(SimpleNamespace(id=f"{name}-{number}-{seat}", **fields))
            except OutOfFunds:
                refused.append(name)
                return
            await trio.sleep(seconds)

    async def main():
        with trio.fail_after(1e6):
            async with trio.open_nursery() as nursery:
                limited = LimitedExecutor(inner, nursery, jobs, spend_cap, lambda: len(ranks) - len(refused))
                for name, rank in ranks.items():
                    nursery.start_soon(ticket, limited, name, rank)

    trio.run(main, clock=MockClock(autojump_threshold=0))
    return inner, refused


def test_tickets_go_by_priority_and_then_age():
    inner, _ = serve({"young": (2, 9.0), "low": (3, 0.0), "urgent": (0, 99.0), "old": (2, 1.0)}, jobs=1)
    assert inner.order == ["urgent", "old", "young", "low"]


@pytest.mark.parametrize("seed", range(20))
def test_neither_limit_is_passed_and_the_cap_is_used_up(tmp_path, seed):
    jobs = seed % 5 + 1
    tickets = {f"T-{number}": (2, number) for number in range(12)}
    inner, refused = serve(tickets, jobs, SpendCap(10, tmp_path / "spend_log"), rounds=4, seed=seed)
    assert inner.most_at_once <= jobs
    assert inner.spent == pytest.approx(10)
    assert refused


def test_a_roomy_cap_costs_no_parallelism(tmp_path):
    inner, refused = serve(
        {f"T-{number}": (2, number) for number in range(8)}, 8, SpendCap(100, tmp_path / "spend_log")
    )
    assert (inner.most_at_once, refused) == (8, [])


def test_the_spend_cap_outlasts_a_crash_and_counts_each_worker_once(tmp_path):
    file = tmp_path / "spend_log"
    SpendCap(5, file).charge("a", 1.5)
    file.write_text(file.read_text() + '\n{"b": 0.')
    second = SpendCap(5, file)
    second.charge("a", 1.5)
    second.charge("c", 1)
    assert second.spent == SpendCap(5, file).spent == 2.5


def test_a_worker_that_nobody_collects_counts_only_against_the_night_in_which_it_ended(tmp_path):
    file = tmp_path / "spend_log"
    ended = SpendCap(5, file).since + 1e-6
    record = SimpleNamespace(id="critic", ticket="T-1", allowance=SimpleNamespace(usd=3))

    async def wait():
        return SimpleNamespace(last=SimpleNamespace(at=ended, usage=SimpleNamespace(usd=2)))

    async def spent_by_a_new_daemon():
        cap, inner = SpendCap(5, file), SimpleNamespace(attach=lambda _: SimpleNamespace(wait=wait))
        async with trio.open_nursery() as nursery:
            LimitedExecutor(inner, nursery, 1, cap, lambda: 1).adopt(record)
        return cap.spent

    assert trio.run(spent_by_a_new_daemon) == trio.run(spent_by_a_new_daemon) == 2
    file.unlink()  # As a clean stop does.
    assert trio.run(spent_by_a_new_daemon) == 0
