import os

from scarsd.storage.locks import held
from scarsd.workspace.runs.cleanup import remove_idle_checkouts, shrink_caches
from tests.support.repos import Repo


def test_caches_go_except_the_latest_environment_and_what_is_in_use(tmp_path):
    repo = Repo(tmp_path / "project", {"a.py": ""})
    cache = repo.repository.state.cache
    folders = ["setups/busy", "setups/old", "setups/latest", "setups/killed.partial", "setups/new.partial", "build/go"]
    for age, name in enumerate(folders):
        (cache / name).mkdir(parents=True)
        (cache / name / "file").write_bytes(b"x" * 10_000)
        os.utime(cache / name, (age, age))

    def left():
        return [name for name in folders if (cache / name).exists()]

    with held(cache / "setups/busy.use"), held(cache / "setups/new.use"), held(cache / "build.lock"):
        assert shrink_caches(repo.repository) >= 20_000
    assert left() == ["setups/busy", "setups/latest", "setups/new.partial", "build/go"]
    shrink_caches(repo.repository)
    assert left() == ["setups/latest"]


def test_what_the_first_release_left_goes_too(tmp_path):
    repo = Repo(tmp_path / "project", {"a.py": ""})
    repo.write(dict.fromkeys([".git/scarsd/checkouts/0/tree/a.test.js", ".git/scarsd/cache/setups/a/a.test.js"], ""))

    remove_idle_checkouts(repo.repository)
    shrink_caches(repo.repository)

    assert not list(repo.root.rglob("a.test.js"))
