import os
import subprocess
import time

import pytest

from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.git.repository import Repository
from tests.support.repos import Repo, write_files

FILES = {"a.py": "one\n", "src/b.py": "two\n", "lib/b.py": "six\n", ".gitignore": "*.log\n"}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "my projéct", FILES)


def sh(checkout, script):
    env = {"PATH": os.environ["PATH"]}
    return subprocess.check_output(["bash", "-ec", script], cwd=checkout.folder, env=env, text=True).strip()


def test_a_slot_is_reused_but_never_shared(repo):
    with lease(repo.repository, repo.base) as first, lease(repo.repository, repo.base) as second:
        assert first.folder != second.folder
    with lease(repo.repository, repo.commit({"a.py": None, "new": ""})) as third:
        assert third.folder == first.folder
        assert sh(third, "ls").split() == ["lib", "new", "src"]


@pytest.mark.parametrize(
    "mess",
    [
        "echo x > new; echo x > out.log; mkdir empty; mkfifo src/pipe; rm a.py",
        "git init -q src; git init -q nested; git commit -qm x --allow-empty; git tag t; git config a.b c",
        "mkdir -p d/e; touch d/e/f; chmod 000 d/e d a.py src .git .",
        "chmod 444 a.py; chmod +x src/b.py",
        "touch -r a.py t; echo two > a.py; touch -r t a.py",
        "mv src t; mv lib src; mv t lib",
        "rm -r src .git a.py; ln -s ../../../../../src src; ln -s ../../../.. .git; mkdir a.py",
        "touch ../git/index.lock ../git/snapshot.lock ../scratch/left",
        "echo broken > ../git/index",
        "d=$(printf 'd%.0s' {1..200}); for i in {1..25}; do mkdir $d; cd $d; done",
    ],
)
def test_a_slot_recovers_from_what_was_left_in_it(repo, mess):
    listing = "find . -path ./.git -prune -o -ls | awk '{print $3, $11}' | sort; cat a.py */b.py .git/config"
    with lease(repo.repository, repo.base) as checkout:
        clean = sh(checkout, listing)
        sh(checkout, mess)
    with lease(repo.repository, repo.base) as checkout:
        assert sh(checkout, listing) == clean
        assert sh(checkout, "git status -s; git for-each-ref; ls ../scratch; git rev-parse HEAD") == repo.base
        assert checkout.snapshot() == repo.repository.tree_of(repo.base)
    assert repo.git("status", "--short") == ""


def test_changes_are_seen_and_undone_in_folders_that_are_no_longer_read(tmp_path):
    names = ("quiet", "edited", "hidden", "locked", "added", "deleted", "gone", "left", "right")
    repo = Repo(tmp_path / "project", {f"{name}/deep/file": name for name in names})
    listing = "find . -path ./.git -prune -o -ls | awk '{print $3, $11}' | sort; cat */deep/file"
    with lease(repo.repository, repo.base) as checkout:
        clean = sh(checkout, listing)
    time.sleep(2.1)  # Until then, every folder is read because it is new.
    (checkout.folder.parent / "git/index").touch()
    with lease(repo.repository, repo.base) as checkout:
        assert checkout._changed_folders() == {""}
        sh(
            checkout,
            "echo more >> edited/deep/file; chmod 400 locked/deep/file; touch added/deep/new; rm deleted/deep/file;"
            "touch -r hidden/deep/file t; printf HIDDEN > hidden/deep/file; touch -r t hidden/deep/file; rm -r t gone;"
            "touch left/deep/stowaway; mv left t; mv right left; mv t right",
        )
        assert checkout.untracked() == ["added/deep/new", "right/deep/stowaway"]
        changed = {change.path.split("/")[0] for change in repo.repository.changes(repo.base, checkout.snapshot())}
        assert changed == set(names) - {"quiet", "locked"}
    with lease(repo.repository, repo.base) as checkout:
        assert sh(checkout, listing) == clean


def test_only_history_shows_branches_and_never_the_stash_or_scarsds_refs(repo):
    repo.git("tag", "-am", "Release", "v1")
    repo.git("update-ref", "refs/stash", repo.base)
    repo.repository.keep("work", repo.base)
    with lease(repo.repository, repo.base, history=True) as checkout:
        assert sh(checkout, "git for-each-ref --format='%(refname:short)'; git describe").split() == [
            "main",
            "v1",
            "v1",
        ]
    with lease(repo.repository, repo.base) as checkout:
        assert sh(checkout, "git for-each-ref") == ""


def test_a_shallow_clone_has_a_log(repo, tmp_path):
    head = repo.commit({"c": ""})
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), tmp_path / "shallow")
    with lease(Repository.discover(tmp_path / "shallow"), head, history=True) as checkout:
        assert sh(checkout, "git log --all --format=%H") == head


def test_a_sha256_repository_works(repo, tmp_path):
    repo.git("init", "-q", "--object-format=sha256", tmp_path / "wide")
    wide = Repository.discover(tmp_path / "wide")
    commit = wide.commit(wide.git("mktree").decode().strip(), [], "Start")
    with lease(wide, commit) as checkout:
        assert sh(checkout, "touch a; git status -s") == "?? a"
        assert wide.files(checkout.snapshot()) == ["a"]


def test_a_snapshot_has_the_work_without_leftover_files(repo):
    odd = os.fsdecode(b":caf\xe9")
    leftover_files = [
        "x.log",
        "src/__pycache__/b.pyc",
        ".coverage",
        ".pytest_cache/v",
        "x.egg-info/a",
        "out/a",
        "report.xml",
    ]
    with lease(repo.repository, repo.base) as checkout:
        write_files(checkout.folder, {"a.py": None, "src/new.py": "", odd: "", **dict.fromkeys(leftover_files, "")})
        assert checkout.untracked(["out", "report.xml"]) == [odd, "src/new.py"]
        changes = repo.repository.changes(repo.base, checkout.snapshot(["out", "report.xml"]))
    assert [(change.status, change.path) for change in changes] == [("A", odd), ("D", "a.py"), ("A", "src/new.py")]


def test_a_snapshot_sees_edits_that_keep_size_and_time(repo):
    with lease(repo.repository, repo.base) as checkout:
        for word in ("two", "six"):
            sh(checkout, f"touch -r a.py t.log; echo {word} > a.py; touch -r t.log a.py")
            assert repo.repository.read(checkout.snapshot(), "a.py") == f"{word}\n".encode()


def test_a_nested_repository_is_stored_as_files(repo):
    with lease(repo.repository, repo.base) as checkout:
        sh(
            checkout,
            "rm a.py; git init -q a.py; cd a.py; touch f; git add f; git -c user.name=x -c user.email=x@x commit -qm x",
        )
        assert repo.repository.files(checkout.snapshot()) == [".gitignore", "a.py/f", "lib/b.py", "src/b.py"]


def test_a_snapshot_survives_locks_pipes_and_links(repo):
    with lease(repo.repository, repo.base) as checkout:
        sh(checkout, "mkdir d; echo x > d/f; mkfifo d/.gitignore; chmod 000 d/f d; rm -r src; ln -s /etc src")
        sh(checkout, "ln -s a.py .gitmodules; touch 'git~1'")
        tree = checkout.snapshot()
    assert repo.repository.files(tree) == [".gitignore", "a.py", "d/f", "lib/b.py", "src"]
    assert repo.repository.read(tree, "src") == b"/etc"


def test_the_host_runs_nothing_that_a_command_configured(repo, tmp_path):
    ran = tmp_path / "ran"
    repo.git("config", "filter.x.clean", f"touch {ran}")
    with lease(repo.repository, repo.base) as checkout:
        sh(
            checkout,
            f"for key in filter.x.clean filter.x.smudge core.fsmonitor; do git config $key 'touch {ran}'; done",
        )
        write_files(checkout.folder, {".gitattributes": "* filter=x\n", "a.py": "new\n"})
        commit = repo.repository.candidate(checkout.snapshot(), repo.base)
    with lease(repo.repository, commit):
        assert not ran.exists()


def test_every_byte_and_the_mode_survive(repo):
    content = b"\xef\xbb\xbfcaf\xe9 $Id$\r\nlast\nline"
    with lease(repo.repository, repo.commit({".gitattributes": "* text eol=crlf ident\n"})) as checkout:
        write_files(checkout.folder, {"run": content})
        (checkout.folder / "run").chmod(0o755)
        commit = repo.repository.candidate(checkout.snapshot(), repo.base)
    assert repo.repository.read(commit, "run") == content
    with lease(repo.repository, commit) as checkout:
        assert (checkout.folder / "run").read_bytes() == content
        assert os.access(checkout.folder / "run", os.X_OK)
