import pytest

from scarsd.contracts.base import SetupError
from scarsd.orchestrator.bases import keep_base
from tests.support.ledgers import opened


def test_a_base_and_a_target_outlast_their_branch_and_a_lost_base_is_named(project):
    repo = project.repository
    base, target, lost = (repo.commit(repo.tree_of("HEAD"), [], name) for name in ("Base", "Target", "Lost"))
    keep_base(repo, opened().model_copy(update={"base": base, "target": target}))
    project.git("gc", "-q", "--prune=now")

    assert (repo.resolve(base), repo.resolve(target)) == (base, target)
    with pytest.raises(SetupError, match=r"no longer in this repository.*--fresh"):
        keep_base(repo, opened().model_copy(update={"base": lost}))
