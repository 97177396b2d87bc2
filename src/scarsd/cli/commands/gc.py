"""`scarsd gc`."""

from pathlib import Path


def gc() -> None:
    """Free the disk space of checkouts and caches that are not in use. Evidence is never removed."""
    from scarsd.api.gc import gc
    from scarsd.contracts.text import counted

    freed = gc(Path.cwd())
    busy = f" Left {freed.checkouts_in_use} in use." if freed.checkouts_in_use else ""
    checkouts = f"{counted(freed.checkouts, 'checkout')} ({freed.checkout_bytes / 1e6:,.1f} MB)"
    print(f"Removed {checkouts} and {freed.cache_bytes / 1e6:,.1f} MB of caches.{busy}")
