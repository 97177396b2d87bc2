"""The state of the fleet's nodes, for `status` and `doctor`."""

from collections.abc import Sequence
from dataclasses import dataclass

import trio

from scarsd import __version__
from scarsd.contracts.settings import Fleet
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.text import counted, listed, printable
from scarsd.execution.choice import open_executor, require_sdk
from scarsd.execution.fleet.messages import NodeIdentity, NodeStatus
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class NodeList:
    place: str
    nodes: dict[NodeIdentity, NodeStatus | None]

    @property
    def present(self) -> list[NodeStatus]:
        return [status for status in self.nodes.values() if status]

    @property
    def is_fit(self) -> bool:
        """Whether some node takes work, and none of those lacks a key or has another version."""
        takers = [each for each in self.present if not each.draining]
        return bool(takers) and not any(each.unset or each.version != __version__ for each in takers)

    @property
    def headline(self) -> str:
        if not self.present:
            return f"No node is listening on {self.place}. Start one with `scarsd node`, in a clone of its own."
        busy, slots = sum(each.busy for each in self.present), sum(each.slots for each in self.present)
        return f"{counted(len(self.present), 'node')} on {self.place}, with {busy} of {counted(slots, 'slot')} busy"

    @property
    def rows(self) -> list[str]:
        width = max((len(each.name) for each in self.nodes), default=0)
        return [printable(f"{each.name:<{width}}  {_state(status)}") for each, status in self.nodes.items()]


def query_nodes(repo: Repository, fleet: Fleet, variables: Sequence[str] = ()) -> NodeList:
    """Ask each node for its status, and whether these variables are set. Their values are never sent."""
    require_sdk()
    from scarsd.execution.fleet.server import open_server

    async def ask() -> NodeList:
        async with open_server(repo, fleet) as server:
            return NodeList(fleet.place or "", await server.node_statuses(variables))

    return trio.run(ask)


def try_fleet(repo: Repository, fleet: Fleet) -> None:
    """Connect as `run` would, so that the same errors are raised before anything is spent."""

    async def ask() -> None:
        async with open_executor(repo, fleet):
            pass

    trio.run(ask)


def run_on_a_node(repo: Repository, fleet: Fleet, order: SuiteOrder) -> SuiteRun:
    async def ask() -> SuiteRun:
        async with open_executor(repo, fleet) as executor:
            return await executor.run_suite(order)

    return trio.run(ask)


def _state(status: NodeStatus | None) -> str:
    if status is None:
        return "does not answer"
    notes = [f"{status.busy} of {status.slots} busy"]
    notes += ["leaving"] if status.draining else []
    notes += [f"lacks {listed(status.unset)}: export it there, and restart the node"] if status.unset else []
    notes += [f"has scarsd {status.version}: install {__version__}"] if status.version != __version__ else []
    return "; ".join(notes)
