"""Fixes the team's gate when a ticket is opened, so that no job and no later edit can loosen it."""

import posixpath
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import plain_text, read_file
from scarsd.contracts.settings import Settings, Stage
from scarsd.contracts.team import TeamGate
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.rules import reserved_names
from scarsd.settings.mistakes import odd_space_in
from scarsd.settings.scars import path_of, scars_at, stage_of
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.signatures import require_signers


def pin_gate(repo: Repository, trusted: str, settings: Settings) -> TeamGate:
    """`trusted` is the commit whose files say how a change is judged: a ticket's base, or a check's target."""
    _refuse_reserved_names(settings)
    approvals = settings.approvals
    path = approvals.allowed_signers
    return TeamGate(
        stages=pinned_stages(repo, trusted, settings),
        conditions=settings.conditions,
        require=settings.gate.require,
        people=approvals.people,
        quorum=approvals.quorum or len(approvals.people),
        signers=pinned_signers(repo, trusted, settings),
        signers_path=path if path and _is_in_repository(path) else None,
    )


def pinned_stages(repo: Repository, trusted: str, settings: Settings) -> dict[str, Stage]:
    """Return the stages that a ticket must pass, including the scars' checks. Other code reads `state.gate.stages`."""
    stages = dict(settings.stages)
    for name, scar in scars_at(repo, trusted).items():
        if not scar.check:
            continue
        if problem := odd_space_in(scar.check):
            raise SetupError(f"The check in {path_of(name)} {problem}")
        stage = stage_of(name)
        if stage in settings.stages or stage in settings.conditions:
            section = "stages" if stage in settings.stages else "conditions"
            raise SetupError(f"{section}.{stage} has the name of the check in {path_of(name)}. Rename one of them.")
        stages[stage] = Stage(run=scar.check)
    return stages


def _refuse_reserved_names(settings: Settings) -> None:
    for section, names in (("stages", settings.stages), ("conditions", settings.conditions)):
        # The built-in `pinned` exists only on request, so a team that had the name first keeps it until then.
        if "pinned" in names and settings.mutants.require:
            raise SetupError(
                f"{section}.pinned has the name of the condition that --pinned and mutants.require add. "
                "Rename it, or do without them."
            )
        if taken := sorted((reserved_names(CURRENT_RULES) - {"pinned"}) & names.keys()):
            raise SetupError(
                f"{section}.{taken[0]} has a name that is now built into the gate. Rename it. "
                "Tickets that are open already keep the old name."
            )


def _is_in_repository(path: str) -> bool:
    return not path.startswith(("/", "~"))


def pinned_signers(repo: Repository, commit: str, settings: Settings) -> str | None:
    """Store the allowed signers as this commit or the disk has them, and return their digest."""
    if (path := settings.approvals.allowed_signers) is None:
        return None
    name = f"approvals.allowed_signers ({path})"
    if not _is_in_repository(path):
        text = read_file(Path(posixpath.expanduser(path)), name)
    elif (content := repo.read(commit, posixpath.normpath(path))) is not None:
        text = plain_text(content, name)
    else:
        raise SetupError(f"{name} is not in the commit {commit[:12]}. Commit it, or give an absolute path.")
    require_signers(text, name)
    return repo.state.blobs.put(text)
