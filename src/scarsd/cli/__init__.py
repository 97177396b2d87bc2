"""The command line. It parses arguments, calls `api`, and prints the result."""

import atexit
import gc
import io
import locale
import os
import sys
import warnings
from typing import NoReturn


def main() -> None:
    """Run the command line. An error that the user can correct ends in one message and exit 2, never in a traceback."""
    if sys.getfilesystemencoding() != "utf-8":
        _restart_in_utf8()
    # Importing makes many objects and little garbage, and what is left at exit needs no collecting.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # Or it searches every installed package for one.
    from scarsd.cli.app import build

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    _show_warnings_plainly()
    try:
        try:
            build(sys.argv[1:])(prog_name="scarsd")
        finally:
            # Left to the interpreter's exit, a failed write would be reported with a trace of its own.
            if sys.stdout:
                sys.stdout.flush()
    except Exception as error:
        _exit_with_error(error)


def _show_warnings_plainly() -> None:
    """Show each warning once and without its line of source. This is how a person hears of an assumed encoding."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(message, file=sys.stderr)

    warnings.showwarning = show
    warnings.simplefilter("always", UnicodeWarning)


def _restart_in_utf8() -> NoReturn:
    """Models and settings name files and commands in any script, which another locale could not pass to a program."""
    env = {"PYTHONIOENCODING": locale.getencoding(), **os.environ, "PYTHONUTF8": "1"}
    os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], env)


def _exit_with_error(error: Exception) -> NoReturn:
    from scarsd.contracts.base import correctable, explain
    from scarsd.contracts.text import printable

    if (cause := correctable(error)) is None:
        raise error
    # Whatever standard output could not take must not be tried again on the way out.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if isinstance(cause, BrokenPipeError):
        sys.exit(1)
    print(f"scarsd: {printable(explain(cause))}", file=sys.stderr)
    sys.exit(2)
