"""The settings, as written in `scarsd.toml` and as pinned in the ledger with every default filled in."""

import shlex
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from scarsd.contracts.base import Frozen
from scarsd.contracts.programs import PROGRAMS, Program
from scarsd.contracts.ticket import USUAL_BRANCH


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Count = Annotated[int, Field(strict=True, ge=1)]
Seconds = Annotated[float, Field(strict=True, gt=0, le=7 * 86_400)]
Dollars = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Switch = Annotated[bool, Field(strict=True)]


class Role(StrEnum):
    ARCHAEOLOGIST = "archaeologist"
    TDD = "tdd"
    CRITIC = "critic"
    TRIAGE = "triage"


class PriceTier(Frozen):
    """The prices of a whole call whose prompt is longer than `above_tokens`."""

    above_tokens: Count
    input_price: Dollars
    output_price: Dollars
    cache_read_price: Dollars | None = None
    cache_write_price: Dollars | None = None


class Model(Frozen):
    """One model at one provider. Prices are dollars for a million tokens, and None where unknown."""

    id: Annotated[str, Field(min_length=1)]
    api_base: str | None = None
    api_key_env: str | None = None
    family: str | None = None
    input_price: Dollars | None = None
    output_price: Dollars | None = None
    cache_read_price: Dollars | None = None
    cache_write_price: Dollars | None = None
    price_tiers: tuple[PriceTier, ...] | None = None
    context_tokens: Count | None = None
    vision: Switch | None = None
    tool_calls: Literal["native", "json"] = "native"
    params: dict[str, JsonValue] = {}

    @property
    def program(self) -> Program | None:
        """The coding agent that asks the model, for an id such as `codex` or `claude-code:opus`."""
        return PROGRAMS.get(self.id.partition(":")[0])

    @property
    def program_model(self) -> str | None:
        """The model that the program is told to ask. None leaves it the choice."""
        return (self.id.partition(":")[2].strip() or None) if self.program else None

    @property
    def is_priced(self) -> bool:
        return self.input_price is not None and self.output_price is not None

    @property
    def costs_money(self) -> bool:
        """False for a model that is free, and for one whose price is unknown."""
        return bool(self.input_price) and self.output_price is not None


class Roles(Frozen):
    """A pool for each role: litellm ids, coding agents, or names from `[models]`."""

    archaeologist: Names = ()
    tdd: Names = ()
    critic: Names = ()
    triage: Names = ()


class ReviewSettings(Frozen):
    critics: Count = 1
    quorum: Count | None = None
    independence: Literal["model", "family", "process"] = "model"

    @property
    def needed(self) -> int:
        return self.quorum or self.critics

    @model_validator(mode="after")
    def _quorum_is_reachable(self) -> Self:
        if self.needed > self.critics:
            raise ValueError(f"quorum is {self.quorum}, but critics is {self.critics}. Lower one or raise the other")
        return self


class Suite(Frozen):
    """One of a repository's several suites. It runs in `folder`, and its paths start there."""

    folder: str = ""
    command: str | None = None
    runner: str | None = None
    paths: Names | None = None
    select: str | None = None
    reports: Names = ()
    env: dict[str, str] = {}


class Tests(Frozen):
    """How to run the suite. What is None here is detected, and is filled in before the settings are pinned."""

    command: str | None = None
    setup: str | None = None
    runner: str | None = None
    paths: Names | None = None
    select: str | None = None
    reports: Names = ()
    snapshots: Names = ()
    quarantine: Names = ()
    env: dict[str, str] = {}
    timeout_s: Seconds = 900
    folder: str = Field(default="", description="Where the command runs. Once resolved, only `each` has one.")
    suites: tuple[Suite, ...] = Field(default=(), description="If any, these run, and `command` only describes them.")
    left_out: dict[str, str] = Field(default={}, description="The projects whose tests do not run, and why.")

    @property
    def typed(self) -> str:
        """The command as one would type it at the top of the repository."""
        return f"(cd {shlex.quote(self.folder)} && {self.command})" if self.folder else self.command or ""

    @property
    def each(self) -> "list[Tests]":
        """The settings of each suite, as if it were the only one."""
        shared = self.model_copy(update={"suites": (), "left_out": {}})
        return [shared.model_copy(update=dict(suite, env=self.env | suite.env)) for suite in self.suites] or [shared]


class Sandbox(Frozen):
    backend: Literal["bubblewrap", "none"] = "bubblewrap"
    network: Switch = False
    read: Names = ()
    hide: Names = ()
    share: Names | None = None
    service: str | None = None
    # Of one command, with all that it starts. Left out, each follows the machine that runs the command.
    memory_mb: Count | None = None
    processes: Count | None = None
    disk_mb: Count | None = None

    @property
    def is_confined(self) -> bool:
        return self.backend != "none"

    @property
    def has_own_network(self) -> bool:
        """Whether each command has ports of its own, and cannot reach this machine's servers through one."""
        return self.is_confined and not self.network


class MutantSettings(Frozen):
    """How many wrong versions of a change are tried, for how long, and whether a survivor holds the change."""

    require: Switch = False
    limit: Annotated[int, Field(strict=True, ge=0)] = 10
    time_s: Seconds = 60
    ignore: Names = ()

    @model_validator(mode="after")
    def _some_are_tried(self) -> Self:
        if self.require and not self.limit:
            raise ValueError("require is set, but limit is 0, so no mutant would be tried. Raise limit")
        return self


# Without `budget.tokens`, work that costs money is limited in dollars, and other work in tokens.
DEFAULT_USD = 10.0
DEFAULT_TOKENS = 5_000_000


class Budget(Frozen):
    """A ticket's limits, across restarts."""

    tokens: Count | None = None
    usd: Annotated[Dollars, Field(gt=0)] | None = None
    rounds: Count = 3
    worker_steps: Count = 100
    worker_s: Seconds = 1200
    command_s: Seconds = 120

    @property
    def token_limit(self) -> int:
        """The limit on all work if `tokens` is set, and otherwise on work that has no price."""
        return self.tokens or DEFAULT_TOKENS


class Stage(Frozen):
    """A command that must exit 0 on the candidate. Without a timeout of its own, it has the suite's."""

    run: str
    after: Names = ()
    timeout_s: Seconds | None = None


class TeamCondition(Frozen):
    """A requirement over typed values, and the policy that says what evidence of them suffices."""

    holds: str
    evidence: Literal["acquired", "submitted", "signed"] = "acquired"
    any_tree: Switch = False
    max_age_s: Seconds | None = None
    waivable: Switch = True

    @model_validator(mode="after")
    def _policy_applies(self) -> Self:
        if self.evidence == "acquired" and (self.any_tree or self.max_age_s):
            raise ValueError('any_tree and max_age_s are for evidence from outside. Add evidence = "submitted"')
        return self


class Gate(Frozen):
    require: str | None = None


class Approvals(Frozen):
    plan: Switch = False
    people: Names = ()
    quorum: Count | None = None
    allowed_signers: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _quorum_is_reachable(self) -> Self:
        if len({person.casefold() for person in self.people}) < len(self.people):
            raise ValueError("people has someone twice, and a quorum counts each once. Remove one")
        if not all(person.isprintable() and person.split() == [person] for person in self.people):
            raise ValueError("people are named by git's user.email alone, as in ann@example.org")
        if (self.quorum or 0) > len(self.people):
            raise ValueError(f"quorum is {self.quorum}, but people has {len(self.people)}. Lower it, or add people")
        return self


class Delivery(Frozen):
    """The team's rules for the branch. Without `signoff`, git's `format.signOff` decides."""

    branch: str = USUAL_BRANCH
    signoff: Switch | None = None

    @model_validator(mode="after")
    def _each_ticket_has_its_own_branch(self) -> Self:
        if "{ticket}" not in self.branch or {"{", "}"} & set(self.branch.replace("{ticket}", "")):
            raise ValueError('branch must hold {ticket}, and no other placeholder. Write it as in "fix/{ticket}"')
        return self


class Service(Frozen):
    """A tracker or a forge. With a `kind`, the rest is checked and filled in as the settings are loaded."""

    kind: Literal["github", "gitlab", "gitea", "forgejo", "jira", "linear"] | None = None
    url: str | None = None
    project: str | None = None
    token_env: str | None = None
    hears: Names = ("maintainers",)

    @property
    def place(self) -> tuple[str | None, ...]:
        """Identifies the project, whatever token is used for it."""
        return self.url, self.project

    @property
    def is_forge(self) -> bool:
        return self.kind not in (None, "jira", "linear")

    @property
    def title(self) -> str:
        return (self.kind or "").title().replace("hub", "Hub").replace("lab", "Lab")


class TrackerService(Service):
    questions: Switch = False


class Watch(Frozen):
    """How trackers and pull requests are polled, and how far scarsd goes by itself with what comes back."""

    poll_s: Seconds = 60
    quiet_s: Seconds = 300
    checks_s: Seconds = 3600
    repairs: Annotated[int, Field(strict=True, ge=0)] = 2
    requests_per_hour: Count = 900


class Fleet(Frozen):
    """Other machines, which run the workers and the tests. Without an `address`, this one does."""

    address: str | None = None
    namespace: str = "default"
    queue: str = "scarsd"
    remote: str | None = None
    lost_after_s: Annotated[Seconds, Field(ge=5)] = 60
    api_key_env: str | None = None
    tls: Switch | None = None
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    tls_server_name: str | None = None

    @property
    def place(self) -> str | None:
        """The server, namespace and queue where work waits for a node."""
        return f"{self.address}/{self.namespace}/{self.queue}" if self.address else None

    @property
    def uses_tls(self) -> bool:
        return any((self.tls, self.api_key_env, self.tls_ca, self.tls_cert, self.tls_server_name))


class Environment(Frozen):
    """All that decides how a command behaves in a checkout."""

    tests: Tests
    sandbox: Sandbox
    path: str = Field(description="The PATH of the person who opened the ticket.")


class Settings(Frozen):
    roles: Roles = Roles()
    models: dict[str, Model] = {}
    review: ReviewSettings = ReviewSettings()
    tests: Tests = Tests()
    sandbox: Sandbox = Sandbox()
    mutants: MutantSettings = MutantSettings()
    budget: Budget = Budget()
    stages: dict[str, Stage] = {}
    conditions: dict[str, TeamCondition] = {}
    gate: Gate = Gate()
    approvals: Approvals = Approvals()
    delivery: Delivery = Delivery()
    tracker: TrackerService = TrackerService()
    forge: Service = Service()
    watch: Watch = Watch()
    fleet: Fleet = Fleet()

    @property
    def forge_in_use(self) -> Service:
        """`[forge]`, or else the tracker if it is one."""
        if self.forge.kind is None and self.tracker.is_forge:
            return Service(**self.tracker.model_dump(include={*Service.model_fields}))
        return self.forge

    def pool(self, role: Role) -> tuple[Model, ...]:
        """The models that may play a role, in order of preference."""
        return tuple(self.models.get(name) or Model(id=name) for name in getattr(self.roles, role))
