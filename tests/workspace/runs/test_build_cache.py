import pytest

from scarsd.contracts import settings
from scarsd.workspace.runs.build_cache import copy_build_cache
from tests.support.repos import PATH, Repo
from tests.support.shells import open_shell, output


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project", {"go.mod": "", "serve.sh": "", "setup.sh": ""})


def cached(repo, commit, key, build, **options):
    """What a test run finds in its copy of the cache."""
    with open_shell(repo, commit, **options) as shell:
        cache = copy_build_cache(repo.repository.state.cache / "build", key, build, shell, 30, None)
        return output(shell, f"/bin/ls {cache}").split()


def test_a_service_does_not_run_while_the_cache_is_filled(repo):
    candidate = repo.commit({"serve.sh": "touch /run/scarsd/exchange/build-cache/served"})
    assert cached(repo, candidate, "a", "touch {cache}/built", service="sh serve.sh") == ["built", "served"]
    assert cached(repo, repo.base, "a", "false", service="sh serve.sh") == ["built"]


def test_a_tracked_folder_on_path_does_not_supply_the_compiler(repo):
    repo.write({"bin/touch": "#!/bin/sh\n: > $1-by-the-candidate\n"})
    (repo.root / "bin/touch").chmod(0o755)
    repo.git("add", "bin")
    path = f"bin:{repo.root}/bin:{PATH}"
    assert cached(repo, repo.commit({}), "a", "touch {cache}/built", path=path) == ["built"]


def test_what_was_built_with_one_installation_is_not_shared_beside_another(repo):
    tests = settings.Tests(setup="sh setup.sh")
    candidate = repo.commit({"setup.sh": "# installs another compiler"})
    assert cached(repo, candidate, "a", "touch {cache}/theirs", tests=tests) == ["theirs"]
    assert cached(repo, repo.base, "a", "touch {cache}/ours", tests=tests) == ["ours"]
    assert cached(repo, repo.base, "b", "touch {cache}/more", tests=tests) == ["more", "ours"]
    assert cached(repo, candidate, "a", "touch {cache}/again", tests=tests) == ["theirs"]
