"""`sandbox.service`: a server that starts in each command's own sandbox, before the command, and dies with it."""

from collections.abc import Sequence

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Sandbox

FAILED = ".service-failed"

# What one start added to /tmp and the home folder is deleted before the next, so that `initdb /tmp/db` works twice.
_LAUNCHER = rf"""
service=$1 notes=$2
shift 2
rm -rf -- "$notes/{FAILED}"
[ -f "$notes/.service-files" ] && xargs -0 rm -rf -- < "$notes/.service-files"
shopt -s nullglob dotglob
declare -A had
for path in /tmp/* ~/*; do had[$path]=1; done
"$BASH" -c -- "$service" < /dev/null > "$notes/.service-log" 2>&1
status=$?
for path in /tmp/* ~/*; do [ "${{had[$path]}}" ] || printf '%s\0' "$path"; done > "$notes/.service-files"
if [ $status != 0 ]; then
    : > "$notes/{FAILED}"
    echo "[sandbox.service exited with status $status, so this command runs without it]"
    tail -n 20 "$notes/.service-log"
fi
exec "$BASH" "$@"
"""


def with_service(service: str, notes: str, arguments: Sequence[str]) -> list[str]:
    """Return bash's arguments to start the service and then the command. If it fails, `FAILED` appears in `notes`."""
    return ["-c", _LAUNCHER, "bash", service, notes, *arguments]


def require_private(sandbox: Sandbox) -> None:
    """Refuse a service without a network of its own: suites run side by side, and would meet in one database."""
    if sandbox.service and not sandbox.is_confined:
        raise SetupError(
            'sandbox.service cannot be private with sandbox.backend = "none". Use bubblewrap, or remove it.'
        )
    if sandbox.service and sandbox.network:
        raise SetupError(
            "sandbox.service cannot be private with sandbox.network = true, which shares this machine's ports. "
            "Turn the network off, and download what the tests need in tests.setup."
        )
