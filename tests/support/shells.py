"""Running commands in a checkout of a throwaway repository."""

from contextlib import contextmanager

from scarsd.workspace.sandbox.shell import shell_at
from tests.support.programs import need
from tests.support.repos import environment


@contextmanager
def shell_in(repository, commit, **options):
    if options.get("backend") != "none":
        need("bwrap")
    with shell_at(repository, commit, environment(**options)) as (_, shell):
        yield shell


def open_shell(repo, commit=None, **options):
    return shell_in(repo.repository, commit or repo.base, **options)


def output(shell, command):
    return shell.run(command, 30).output.strip()
