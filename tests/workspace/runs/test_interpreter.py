import pytest

from scarsd.workspace.runs.interpreter import ask_for_interpreter, read_interpreter
from tests.support.repos import Repo
from tests.support.shells import shell_in

SETUP = "mkdir bin; for name in python3.9 node pytest; do echo 'echo v1' > bin/$name; done; chmod +x bin/*"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("interpreter") / "project")
    with shell_in(repo.repository, repo.base, backend="none") as shell:
        shell.run(SETUP, 30)
        yield shell


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("PYTHONPATH=src bin/python3.9 -m pytest", "bin/python3.9 (v1)"),
        ("true && env CI=1 pytest", "bin/pytest"),
        ("npm test", "bin/node (v1)"),
        ("node_modules/.bin/vitest run", "bin/node (v1)"),
        ("absent/python -m pytest", None),
        ('cd web && PATH="$PWD/node_modules/.bin:$PATH" && yarn unit', "bin/node (v1)"),
        ("cd api && bin/python3.9 -m pytest", None),
        ("make test", None),
        ("uv run python -m pytest", None),
        (". env/bin/activate && pytest", None),
        ("PATH=/elsewhere pytest", None),
    ],
)
def test_the_interpreter_is_named_only_where_that_is_no_guess(shell, command, expected):
    shell.run('rm -f "$TMPDIR"/../exchange/*; PATH="$PWD/bin:$PATH"\n' + ask_for_interpreter(command, shell), 30)
    assert read_interpreter(shell) == expected
