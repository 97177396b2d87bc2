"""Finding out, before anything is spent, whether commands can run."""

import shlex
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Environment, Stage
from scarsd.contracts.team import StageOrder
from scarsd.contracts.text import printable
from scarsd.workspace.git.checkouts import Checkout
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners.scripts import programs_named
from scarsd.workspace.runs.stage import not_found, run_stage
from scarsd.workspace.sandbox.backends.bubblewrap import NO_SANDBOX, has_overlays
from scarsd.workspace.sandbox.backends.unconfined import refuse_leaks
from scarsd.workspace.sandbox.bare_shell import BareShell
from scarsd.workspace.sandbox.installations import SetupFailed, SetupRecipe
from scarsd.workspace.sandbox.limits import require_enforceable
from scarsd.workspace.sandbox.mounts import hidden_paths, readable_paths
from scarsd.workspace.sandbox.service import require_private
from scarsd.workspace.sandbox.shared_paths import find_shared_paths, toolchains_of
from scarsd.workspace.sandbox.shell import shell_at

_APPARMOR = (
    "On Ubuntu 24.04 and later, load AppArmor's profile for it: sudo apt install apparmor-profiles && "
    "sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict"
)
_NAMESPACES = (
    "Allow user namespaces: in Docker, with --security-opt seccomp=unconfined --security-opt apparmor=unconfined; "
    "on a host, with the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone"
)
_PROC = "This container forbids a new /proc. Start it with --security-opt systempaths=unconfined"
_REMEDIES = {"RTM_NEWADDR": _APPARMOR, "uid map": _APPARMOR, "mount proc": _PROC, "namespace": _NAMESPACES}
_TIMEOUT_S = 30
_SERVICE_TIMEOUT_S = 60


def probe(
    repo: Repository,
    environment: Environment,
    commit: str | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> None:
    """Check the settings, and run one command with the real flags and mounts. With `commit`, try all the rest too."""
    probe_sandbox(repo, environment)
    if commit is not None:
        probe_setup(repo, environment, commit, notify)
        probe_service(repo, environment, commit)


def probe_sandbox(repo: Repository, environment: Environment) -> None:
    readable_paths(repo, environment.sandbox.read)
    hidden_paths(repo, environment.sandbox)
    require_private(environment.sandbox)
    require_enforceable(environment.sandbox)
    shares = find_shared_paths(repo, environment)
    if environment.sandbox.share and (tracked := repo.git("ls-files", "-z", "--", *environment.sandbox.share)):
        name = tracked.partition(b"\0")[0].decode(errors="replace")
        raise SetupError(
            f"sandbox.share covers {name}, which git tracks, so your copy would hide the candidate's. "
            "Share only git-ignored paths."
        )
    for name, value in environment.tests.env.items():
        if not name or "=" in name or "\0" in name + value:
            raise SetupError(f"tests.env: {name!r} cannot be set in an environment. Correct it or remove it.")
    if "\0" in (environment.sandbox.service or ""):
        raise SetupError("sandbox.service holds a NUL character. Remove it.")
    if not environment.sandbox.is_confined:
        refuse_leaks(repo, environment, toolchains_of(repo, environment))
        return
    with tempfile.TemporaryDirectory(prefix="scarsd-") as slot:
        # An empty checkout will do, and costs nothing in a large repository. Nor is anything worth copying into it.
        checkout = Checkout(repo, Path(slot), commit="")
        checkout.folder.mkdir()
        checkout.scratch.mkdir()
        mounts = [share for share in shares if share.mounted and has_overlays(share.source)]
        with BareShell(repo, checkout, environment, mounts) as shell:
            result = shell.run(":", _TIMEOUT_S)
    if result.over_limit:
        raise SetupError(f"Even an empty command was ended, because {result.over_limit}. Raise that limit.")
    if result.exit_code != 0:
        cause = result.output.strip() or "no answer"
        remedy = next((remedy for sign, remedy in _REMEDIES.items() if sign in cause), _NAMESPACES)
        raise SetupError(f"The sandbox does not start ({cause}). {remedy}. {NO_SANDBOX}")


def probe_setup(
    repo: Repository, environment: Environment, commit: str, notify: Callable[[str], None] = lambda _: None
) -> list[str]:
    """Run `tests.setup`, unless that was done before, and name what it leaves."""
    if not environment.tests.setup:
        return []
    recipe = SetupRecipe(repo, commit, environment)
    if not recipe.is_built:
        # It can take minutes, before there is any other sign of life.
        notify(printable(f"Running tests.setup: {environment.tests.setup}"))
    try:
        with recipe.installed() as built:
            return [f"~/{share.path}" if share.place == "home" else str(share.path) for share in built.shares]
    except SetupFailed as failure:
        raise SetupError(
            f"On the base commit, {failure}\nMake it work in a fresh clone. It has the network, but not your "
            "variables or your home folder: name a proxy or an index in tests.env, and a folder in sandbox.read."
        ) from None


def probe_service(repo: Repository, environment: Environment, commit: str) -> float:
    """Start `sandbox.service` once, and say how many seconds that took."""
    if not environment.sandbox.service:
        return 0
    with shell_at(repo, commit, environment) as (_, shell):
        result = shell.run(":", _SERVICE_TIMEOUT_S)
    if result.over_limit:
        raise SetupError(f"sandbox.service was ended, because {result.over_limit}. Raise that limit.")
    if result.exit_code is None:
        raise SetupError(
            f"sandbox.service did not return in {_SERVICE_TIMEOUT_S} s. It must start the server in the background, "
            "and exit once the server is ready."
        )
    if result.obstacle:
        ending = "".join(f"    {line[:200]}\n" for line in printable(result.output).splitlines()[1:])
        raise SetupError(
            f"sandbox.service failed.\n{ending}It has no network but its own loopback, and can write only to /tmp, "
            "the checkout and a private home. If its program is outside /usr and PATH, add that folder to sandbox.read."
        )
    return result.seconds


def probe_stages(repo: Repository, environment: Environment, commit: str, stages: Mapping[str, Stage]) -> None:
    """Refuse a stage whose program is missing. It may supply its own, so one that seems to lack it is run to see."""
    programs = {name: programs_named(stage.run) for name, stage in stages.items()}
    if not (wanted := sorted(set[str]().union(*programs.values()))):
        return
    look_up = f'for name in {shlex.join(wanted)}; do command -v -- "$name" >/dev/null || printf "%s\\n" "$name"; done'
    with shell_at(repo, commit, environment) as (_, shell):
        absent = set(shell.run(look_up, _SERVICE_TIMEOUT_S).output.splitlines())
    for name, stage in stages.items():
        if absent.isdisjoint(programs[name]):
            continue
        order = StageOrder(
            commit=commit, tree=repo.tree_of(commit), environment=environment, command=stage.run, timeout_s=_TIMEOUT_S
        )
        output = repo.state.blobs.get(run_stage(repo, order).output).decode(errors="replace")
        if missing := not_found(stage.run, output):
            raise SetupError(
                printable(
                    f"The stage {name} cannot run on {commit[:12]}: {missing} was not found.\n  $ {stage.run}\n"
                    "Correct the command, commit the script, or install the program. "
                    "If it is installed outside the project and PATH, add its folder to sandbox.read."
                )
            )
