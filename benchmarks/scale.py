"""A long night for the daemon, and a long history for `status`."""

import time
from contextlib import closing
from statistics import median

from benchmarks.project import Project, new_project, until
from scarsd.ledger.entries import Opened
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import GENESIS, Ledger, Link
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.verification import violations
from scarsd.workspace.git.repository import Repository

BACKLOG, JOBS, HISTORY, REPEATS, IDLE_S = 200, 16, 10_000, 9, 20


def long_night() -> None:
    names = [f"T-{number}" for number in range(BACKLOG)]
    with new_project() as project:
        repo = Repository.discover(project.root)
        project.add_tickets(names)
        daemon = project.serve(JOBS)
        start, samples = time.perf_counter(), []
        project.seconds("scarsd", "run", *names, "--detach")
        with closing(Ledger(repo.state.ledger)) as ledger:

            def is_over() -> bool:
                done = len(ledger.tickets(live=False))
                samples.append((done, daemon.memory_info().rss / 2**20, daemon.num_fds()))
                return done == BACKLOG

            until(is_over, 3600)
            seconds = time.perf_counter() - start
            journals = [Journal(ledger, name) for name in names]
        before = sum(daemon.cpu_times()[:2])
        time.sleep(IDLE_S)
        idle = (sum(daemon.cpu_times()[:2]) - before) / IDLE_S
        branches = len(project.git("branch", "--list", "scarsd/*").split())
        chains = ([link.entry for link in journal.links] for journal in journals)
        unverified = sum(any(violations(chain, OnDisk(repo))) for chain in chains)
    workers = sum(len(journal.state.history.workers) for journal in journals)
    print(f"{BACKLOG} tickets at --jobs {JOBS}: {branches} branches in {seconds:.0f} s")
    print(f"  {workers} workers for {4 * BACKLOG} jobs, and {unverified} records that do not verify")
    # Peaks over windows, because both figures move with what is running at that instant.
    for label, column in (("memory (MiB)", 1), ("open files", 2)):
        early = max(sample[column] for sample in samples if 20 <= sample[0] < 60)
        late = max(sample[column] for sample in samples if sample[0] >= BACKLOG - 40)
        print(f"  peak {label}: {early:.0f} over tickets 20 to 60, {late:.0f} over the last 40: {late / early:.2f}")
    print(f"  idle afterwards: {idle:.2%} of a core (target under 1%)")


def with_history(project: Project, tickets: int) -> None:
    """Deliver one ticket, then copy its whole chain under further names."""
    project.add_tickets(["T-0"])
    project.seconds("scarsd", "run", "T-0")
    with closing(Ledger(Repository.discover(project.root).state.ledger)) as ledger:
        original = [link.entry for link in ledger.chain("T-0")]
        for name in (f"T-{number}" for number in range(1, tickets)):
            links: list[Link] = []
            for entry in original:
                body = entry.body
                if isinstance(body, Opened):
                    body = body.model_copy(update={"ticket": body.ticket.model_copy(update={"id": name})})
                previous = links[-1].hash if links else GENESIS
                links.append(Link.of(entry.model_copy(update={"ticket": name, "previous": previous, "body": body})))
            ledger.append(links, live=False)


def long_history() -> None:
    with new_project() as short, new_project() as long:
        with_history(short, 10)
        with_history(long, HISTORY)
        for command in (("status", "T-5"), ("status",)):
            laps = [[each.seconds("scarsd", *command) for each in (short, long)] for _ in range(REPEATS)]
            few, many = map(median, zip(*laps, strict=True))
            figures = f"{few:.2f} s with 10 tickets, {many:.2f} s with {HISTORY:,}: {many / few:.2f} (target 1.5)"
            print(f"scarsd {' '.join(command)}: {figures}")


if __name__ == "__main__":
    long_night()
    long_history()
