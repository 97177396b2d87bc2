"""`scarsd gc`."""


def gc() -> None:
    """Free the disk space of checkouts and caches that are not in use. Evidence is never removed."""
    from pathlib import Path

    from scarsd.contracts.text import counted
    from scarsd.workspace.git.repository import Repository
    from scarsd.workspace.runs.cleanup import remove_idle_checkouts, shrink_caches

    repo = Repository.discover(Path.cwd())
    tidied, cached = remove_idle_checkouts(repo), shrink_caches(repo)
    busy = f" Left {tidied.busy} in use." if tidied.busy else ""
    checkouts = f"{counted(tidied.removed, 'checkout')} ({tidied.bytes / 1e6:,.1f} MB)"
    print(f"Removed {checkouts} and {cached / 1e6:,.1f} MB of caches.{busy}")
