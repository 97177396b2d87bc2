from contextlib import contextmanager

import pytest

from scarsd.contracts import settings
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.sandbox.two_shells import TwoShells
from tests.support.programs import need
from tests.support.repos import Repo, environment

either_backend = pytest.mark.parametrize("backend", ["bubblewrap", "none"])


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo", {"shop.py": "AGE = 'old'\n", "needs.txt": "one\n"})
    repo.head = repo.commit({"shop.py": "AGE = 'new'\n", "needs.txt": "two\n"})
    return repo


@contextmanager
def both(repo, backend="bubblewrap", **options):
    if backend != "none":
        need("bwrap")
    given = environment(backend=backend, **options)
    with (
        lease(repo.repository, repo.head, confined=backend != "none") as checkout,
        TwoShells(repo.repository, checkout, repo.base, given) as shells,
    ):

        def run(command, base=False):
            return shells.run(command, 30, limit=10_000, on_base=base).output.strip()

        yield run, checkout


@either_backend
def test_one_script_sees_old_and_new_code_at_one_path(repo, backend):
    with both(repo, backend) as (run, _):
        run('echo "cd $PWD; cat shop.py" > $TMPDIR/probe')
        path = run("pwd")
        assert run("pwd", base=True) == path
        assert run("sh $TMPDIR/probe | tee $TMPDIR/said", base=True) == "AGE = 'old'"
        assert run(f"cat {path}/shop.py {repo.root}/shop.py", base=True) == "AGE = 'old'\nAGE = 'old'"
        assert run("git rev-parse HEAD; git status --short", base=True) == repo.base
        assert run("sh $TMPDIR/probe; cat $TMPDIR/said") == "AGE = 'new'\nAGE = 'old'"


@either_backend
@pytest.mark.parametrize("damage", ["echo x > {}/shop.py; touch added", "rm -rf {}/* .git", 'rm -rf "$(pwd -P)" {}'])
def test_nothing_done_on_the_base_reaches_the_result(repo, backend, damage):
    with both(repo, backend) as (run, checkout):
        run("echo mine > mine.txt")
        run(damage.format(run("pwd")), base=True)
        assert run("cat shop.py") == "AGE = 'new'"
        tree = checkout.snapshot()
    assert [change.path for change in repo.repository.changes(repo.head, tree)] == ["mine.txt"]


def test_the_base_is_checked_out_at_first_use_and_then_kept(repo):
    with both(repo) as (run, _):
        run("true")
        assert len(list(repo.repository.state.checkouts.glob("*/tree"))) == 1
        run("echo built > build.log; touch ~/cache", base=True)
        assert run("cat build.log", base=True) == "built"
        assert run("ls -A ~") == ""


@either_backend
def test_a_build_kept_in_tmp_is_not_taken_for_the_other_sides(repo, backend):
    like_make = "[ ! shop.py -nt $TMPDIR/built ] || cp shop.py $TMPDIR/built; cat $TMPDIR/built"
    bytecode = "PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$TMPDIR/pyc python -S -c 'import shop; print(shop.AGE)'"
    with both(repo, backend) as (run, _):
        seen = [run(f"{like_make}; {bytecode}", base=base) for base in (False, True, False, True)]
    assert seen == ["AGE = 'new'\nnew", "AGE = 'old'\nold"] * 2


def test_each_side_has_what_its_own_manifests_install(repo):
    with both(repo, tests=settings.Tests(setup="cp needs.txt ~/installed")) as (run, _):
        assert [run("cat ~/installed", base=base) for base in (False, True, False)] == ["two", "one", "two"]


def test_a_service_that_lives_in_tmp_starts_on_both_sides(repo):
    with both(repo, service="mkdir /tmp/db ~/db") as (run, _):
        assert [run("echo up", base=base) for base in (False, True, False)] == ["up"] * 3


def test_a_slot_that_was_left_leading_to_the_base_is_checked_out_afresh(repo):
    with lease(repo.repository, repo.head) as checkout, lease(repo.repository, repo.base) as base:
        pass
    checkout.folder.rename(checkout.scratch / "aside")
    checkout.folder.symlink_to(base.folder)

    with lease(repo.repository, repo.head) as again:
        assert (again.folder / "shop.py").read_text() == "AGE = 'new'\n"
    assert (base.folder / "shop.py").read_text() == "AGE = 'old'\n"
