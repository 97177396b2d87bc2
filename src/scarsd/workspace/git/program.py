"""Running the git program so that nothing around it changes what it does."""

import os
import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from scarsd.contracts.base import SetupError

_CONFIG = (
    f"core.hooksPath={os.devnull}",
    f"core.attributesFile={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "commit.gpgSign=false",
    "i18n.commitEncoding=UTF-8",
)
_VARIABLES = {
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
# These say where git and the user's settings are. The others, which a hook inherits, would point it elsewhere.
_INHERITED = {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH"}


class GitError(SetupError):
    """Git refused, or could not be started."""


def run_git(
    folder: Path,
    args: Sequence[str],
    *,
    input: bytes | None = None,
    env: Mapping[str, str] | None = None,
    accept: Sequence[int] = (0,),
    timeout_s: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run git to its end. An exit status outside `accept` is a GitError."""
    with _start(folder, args, env) as process:
        try:
            output, errors = process.communicate(input, timeout_s)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # With the ssh or the helper that it is waiting for.
            raise GitError(f"git {args[0]} did not finish in {timeout_s:g} s") from None
    if process.returncode not in accept:
        raise _failure(args, errors)
    return subprocess.CompletedProcess(args, process.returncode, output, errors)


def start_of_git_output(folder: Path, args: Sequence[str], limit: int, env: Mapping[str, str]) -> bytes:
    """Return the first `limit` bytes that git prints. The rest is never produced."""
    with _start(folder, args, env) as process:
        assert process.stdout is not None
        output = process.stdout.read(limit)
        if len(output) == limit:
            process.kill()
            return output
        _, errors = process.communicate()
    if process.returncode:
        raise _failure(args, errors)
    return output


def split_names(output: bytes) -> list[str]:
    """Return the fields of `-z` output. Bytes that are not UTF-8 survive as they do in `os.listdir`."""
    return os.fsdecode(output).split("\0")[:-1]


def join_names(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))


def _start(folder: Path, args: Sequence[str], env: Mapping[str, str] | None) -> subprocess.Popen[bytes]:
    inherited = {key: value for key, value in os.environ.items() if key in _INHERITED or not key.startswith("GIT_")}
    try:
        return subprocess.Popen(
            ["git", "-C", folder, *(word for setting in _CONFIG for word in ("-c", setting)), *args],
            env={**inherited, **_VARIABLES, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Ctrl-C is for scarsd to handle. A git that died of it would look like a broken repository.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise GitError("git is not on PATH. Install git 2.32 or later.") from None


def _failure(args: Sequence[str], errors: bytes) -> GitError:
    return GitError(f"git {args[0]} failed: {errors.decode(errors='replace').strip()}")
