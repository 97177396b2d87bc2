"""Opens a check: someone else's branch goes through the same proof, with no plan and no repairs."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, ignore
from scarsd.contracts.settings import Fleet, Role, Roles, Settings
from scarsd.contracts.text import storable
from scarsd.contracts.ticket import ProofKind, Ticket
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.ledger.entries import Candidate, Opened, Waived
from scarsd.ledger.state.fold import opened_state
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.orchestrator.intake.revisions import Revisions
from scarsd.orchestrator.intake.ticket import ready_config, resolve_base
from scarsd.orchestrator.steps.briefs import instructions
from scarsd.orchestrator.steps.team_gate import pin_gate
from scarsd.settings.files import FILE_NAME, load
from scarsd.trackers.files import ticket_id
from scarsd.workspace.diff.summary import summarize_diff
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.unfetched import refuse_unfetched_changes


@dataclass(frozen=True)
class CheckRequest:
    revisions: Revisions
    ticket: Ticket | None = None
    with_critic: bool = False
    """A critic needs the ticket."""
    proof: ProofKind | None = None
    critics: Sequence[str] = ()
    sandbox: bool = True
    pinned: bool = False


def open_check(repo: Repository, check: CheckRequest, notify: Notify = ignore) -> Opened:
    tip, label, target = check.revisions.commit, check.revisions.label, check.revisions.base
    trusted = resolve_base(repo, target)
    if not (base := repo.merge_base(trusted, tip)):
        raise SetupError(
            f"{label or 'HEAD'} and {target} have no commit in common. "
            "If this clone is shallow, run `git fetch --unshallow`. Otherwise name the right --base."
        )
    for commit in (base, tip):
        repo.refuse_unsupported(commit)
    refuse_unfetched_changes(repo, base, tip)
    roles = [Role.CRITIC] if check.with_critic else []
    config = ready_config(repo, base, _settings(repo, check, trusted), roles, tip=tip, notify=notify)
    # The branch's own commits stay out of it, because their messages are the author's prose.
    tree = repo.tree_of(tip)
    commit = repo.candidate(tree, base)
    repo.keep(f"candidates/{commit}", commit)
    gate = pin_gate(repo, trusted, config.settings)
    found = summarize_diff(repo, base, commit, config.settings.tests, gate.checking)
    stem = (label or repo.branch_named("HEAD") or "HEAD").replace("/", "-")
    name = f"check-{ticket_id(stem + '-x').removesuffix('-x')[:40]}-{tree[:7]}"
    title = storable(f"{label or 'your checkout'}, against {target}")
    ticket = check.ticket or Ticket(id=name, title=title, body="", source="")
    proof = check.proof or ticket.proof or ("red_green" if found.has_code else "no_regression")
    return Opened(
        rules=CURRENT_RULES,
        ticket=ticket.model_copy(update={"id": name, "proof": proof}),
        base=base,
        config=config,
        rubric=repo.state.blobs.put(instructions(repo, trusted, "rubrics/review.md")),
        gate=gate,
        checked_candidate=Candidate(commit=commit, tree=tree, diff=found, clean=commit),
        command=_command(check),
        target=trusted,
    )


def advance_waivers(opened: Opened, names: Sequence[str], because: str) -> list[Waived]:
    """Build the waivers of a check. It is one command, so they are given before any result is known."""
    waivable = [name for name, each in GateStatus(opened_state(opened, 0)).conditions.items() if each.waivable]
    if unknown := [name for name in names if name not in waivable]:
        raise SetupError(f"--waive {unknown[0]} is not possible in this check. Choose from {', '.join(waivable)}.")
    if bool(names) != bool(because.strip()):
        raise SetupError("A waiver goes on the record with its reason. Give both --waive and --because.")
    assert opened.checked_candidate
    return [Waived(condition=name, tree=opened.checked_candidate.tree, because=storable(because)) for name in names]


def trusted_settings(repo: Repository, check: CheckRequest) -> Settings:
    """Load the base's settings, so that a branch cannot choose how it is judged."""
    return _settings(repo, check, resolve_base(repo, check.revisions.base))


def _settings(repo: Repository, check: CheckRequest, trusted: str) -> Settings:
    # A file that no commit here has is the user's own, as after `scarsd init`.
    is_local = all(repo.read(commit, FILE_NAME) is None for commit in (trusted, check.revisions.commit, "HEAD"))
    flags = {"roles.critic": list(check.critics), "sandbox.backend": None if check.sandbox else "none"}
    settings = load(repo, flags, at=None if is_local else trusted).settings
    if not check.sandbox:
        # The flag lifts this machine's sandbox, and never a node's.
        settings = settings.model_copy(update={"fleet": Fleet()})
    if check.pinned:
        if not settings.mutants.limit:
            raise SetupError("--pinned needs mutants, and mutants.limit is 0. Raise it, or leave out --pinned.")
        settings = settings.model_copy(update={"mutants": settings.mutants.model_copy(update={"require": True})})
    return settings if check.with_critic else settings.model_copy(update={"roles": Roles()})


def _command(check: CheckRequest) -> str:
    label = check.revisions.label
    words = ["scarsd", "check", *([label] if label else []), "--base", check.revisions.base]
    if check.ticket:
        words += ["--ticket", check.ticket.key or check.ticket.source]
    if check.ticket and not check.with_critic:
        words.append("--no-critic")
    if not check.sandbox:
        words.append("--no-sandbox")
    if check.pinned:
        words.append("--pinned")
    if check.proof:
        words += ["--proof", check.proof]
    for critic in check.critics:
        words += ["--critic", critic]
    return storable(shlex.join(words))
