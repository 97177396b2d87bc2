"""`scarsd node`: take attempts from the fleet's queue, and run them as an orchestrator runs its own."""

import os
import re
import time
import traceback
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import trio

from scarsd import __version__
from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import stop_signals
from scarsd.contracts.settings import Environment, Role, Settings
from scarsd.contracts.text import counted
from scarsd.execution.concurrency import in_abandoned_thread, tasks
from scarsd.execution.fleet.activities import Activities
from scarsd.execution.fleet.attempts import AttemptRunner, NodeTask
from scarsd.execution.fleet.bridge import Bridge, open_bridge
from scarsd.execution.fleet.connection import connect, explained
from scarsd.execution.fleet.messages import AttemptResult, Heartbeat, NodeIdentity, NodeStatus
from scarsd.execution.fleet.transport import GitTransport, clone_id
from scarsd.execution.local import local_executor
from scarsd.execution.model_checks import rehearse_programs
from scarsd.execution.zygote import Zygote
from scarsd.settings.resolve import require_keys, resolve_environment, resolve_models
from scarsd.storage.locks import claim
from scarsd.storage.log import log
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.probe import probe, probe_sandbox
from scarsd.workspace.sandbox.activation import activated_path

_NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)
_OUTCOMES = {
    "answered": "handed in",
    "failed": "failed",
    "lost": "was given up for lost, so its result is dropped",
    "withdrawn": "was stopped",
}


async def run_node(repo: Repository, settings: Settings, name: str, slots: int, notify: Callable[[str], None]) -> None:
    """Run a node until a signal comes. A fault that would fail every attempt is reported before any is taken."""
    fleet, path = settings.fleet, activated_path(repo, settings.tests)
    assert fleet.remote
    if not _NAME.fullmatch(name):
        raise SetupError("A node's name has at most 64 letters, digits, dots and dashes. Give one with --name.")
    if (repo.state.fleet / "origin").exists():
        raise SetupError(
            "This clone sends work to the fleet, and a node would write over its workers' files. "
            "Make another clone for the node, which may be on this machine."
        )
    if (lock := claim(repo.state.fleet / "node.lock")) is None:
        raise SetupError("A node is up in this clone already. Give that one more --slots, or make another clone.")
    with lock, open_bridge() as bridge:
        home, remote = clone_id(repo.state.fleet / "home"), GitTransport(repo, fleet.remote, fleet.lost_after_s)
        me = NodeIdentity(name, f"{fleet.queue}/{home}", time.time_ns() // 1_000_000)
        client = await bridge.call(connect(fleet, repo.root, me.identity))
        zygote = Zygote(repo.state.log, repo.root)
        async with local_executor(repo, zygote, suites=slots) as executor, tasks() as nursery:
            node = _Node(nursery, AttemptRunner(remote, executor, path, notify), me, slots, notify)
            activities = Activities(client, node, Heartbeat(me.name, me.queue, me.life))

            async def poll(listening: Coroutine[Any, Any, None]) -> None:
                try:
                    await bridge.call(listening)
                except RuntimeError as error:  # The SDK gives up polling only when it is refused.
                    raise explained(fleet, error) from None

            nursery.start_soon(node.leave_on_signal, bridge, activities)
            async with tasks() as polls:
                # Before the slow checks, so that a node which was restarted is back in time for its workers.
                polls.start_soon(poll, activities.listen_on_own_queue())
                await in_abandoned_thread(_require_ready, repo, settings, path)
                await remote.check_access(home)
                await executor.ready()
                node.is_open = True
                notice = f"{name} is listening on {fleet.place}, with {counted(slots, 'slot')}."
                await poll(activities.listen(fleet.queue, slots, lambda: notify(notice)))
            nursery.cancel_scope.cancel()


def _require_ready(repo: Repository, settings: Settings, path: str) -> None:
    """Check what this clone's settings need. Each attempt's own needs are checked when it comes."""
    roles = [role for role in Role if settings.pool(role)]
    try:
        require_keys(resolved := resolve_models(settings, roles), roles, os.environ)
        rehearse_programs(repo.root, resolved, roles)
    except SetupError as error:
        raise SetupError(f"{error}\nAny job may come to any node, so each node needs every key and program.") from None
    if head := repo.resolve("HEAD"):
        with suppress(SetupError):  # With no runner detected, the sandbox can still be tried.
            settings = resolve_environment(repo, head, settings, path)
    environment = Environment(tests=settings.tests, sandbox=settings.sandbox, path=path)
    if settings.tests.runner:
        probe(repo, environment, head)
    else:
        probe_sandbox(repo, environment)


class _Node:
    def __init__(
        self, nursery: trio.Nursery, runner: AttemptRunner, me: NodeIdentity, slots: int, notify: Callable[[str], None]
    ) -> None:
        self._nursery, self._runner, self._me, self._slots, self._notify = nursery, runner, me, slots, notify
        self._token = trio.lowlevel.current_trio_token()
        self._busy = 0
        self._draining = False
        self.is_open = False

    def begin(self, task: NodeTask) -> None:
        self._token.run_sync_soon(self._start, task)

    def stop(self, task: NodeTask) -> None:
        self._token.run_sync_soon(task.stopped.set)

    def status(self, variables: list[str]) -> NodeStatus:
        unset = [name for name in variables if not os.environ.get(name, "").strip()]
        return NodeStatus(self._me.queue, __version__, self._slots, self._busy, self._draining, unset)

    async def leave_on_signal(self, bridge: Bridge, activities: Activities) -> None:
        with trio.open_signal_receiver(*stop_signals()) as signals:
            await anext(signals)
            if not self.is_open:
                self._nursery.cancel_scope.cancel()
                return
            self._draining = True
            if self._busy:
                running = counted(self._busy, "attempt")
                self._notify(f"Taking no more, and finishing {running}. Signal again to leave now.")
            await bridge.call(activities.leave())
            await anext(signals)
            self._notify("Leaving now. Workers go on, and are adopted if this node is back before they count as lost.")
            self._nursery.cancel_scope.cancel()

    def _start(self, task: NodeTask) -> None:
        with suppress(RuntimeError):  # The node is on its way out.
            self._nursery.start_soon(self._perform, task)

    async def _perform(self, task: NodeTask) -> None:
        attempt, began = task.call.attempt, trio.current_time()
        self._notify(f"{attempt} {'adopted' if task.call.progress else 'taken'}")
        self._busy += 1
        try:
            outcome = await self._runner.perform(task)
        except Exception as error:
            # A fault of scarsd's own must not cost the node's other attempts.
            log("crashed", attempt=attempt, traceback=traceback.format_exc())
            reason = f"its node crashed with {type(error).__name__}. The traceback is in the node's scarsd.log"
            outcome = AttemptResult("failed", task.progress, reason=reason)
        self._busy -= 1
        self._notify(f"{attempt} {_OUTCOMES[outcome.how]}, after {trio.current_time() - began:.1f} s")
        task.outcome.set_result(outcome)
