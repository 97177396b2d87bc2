"""scarsd's own log. It leaves structlog's global settings alone, since they belong to whoever imports scarsd."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# In a server, several runs overlap and end in any order.
_in_use: list[Path] = []


class _Appender:
    def info(self, line: str) -> None:
        # The work goes on though the disk under the log is full, or no log is in use.
        with suppress(OSError, IndexError), _in_use[-1].open("a") as file:
            file.write(f"{line}\n")


def log(event: str, **fields: object) -> None:
    # It is slow to import, and a `run` that the daemon drives logs nothing.
    import structlog

    processors: list[structlog.typing.Processor] = [
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.JSONRenderer(),
    ]
    structlog.BoundLogger(_Appender(), processors, {}).info(event, **fields)


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    path.touch()
    _in_use.append(path)
    try:
        yield
    finally:
        _in_use.remove(path)
