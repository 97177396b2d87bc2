import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.results import Retraction
from scarsd.demo.scripted import write
from scarsd.orchestrator.bases import keep_base
from scarsd.orchestrator.steps import collect
from tests.support.ledgers import opened
from tests.support.library import plan, retract, writes_tests


def test_a_base_and_a_target_outlast_their_branch_and_a_lost_base_is_named(project):
    repo = project.repository
    base, target, lost = (repo.commit(repo.tree_of("HEAD"), [], name) for name in ("Base", "Target", "Lost"))
    keep_base(repo, opened().model_copy(update={"base": base, "target": target}))
    project.git("gc", "-q", "--prune=now")

    assert (repo.resolve(base), repo.resolve(target)) == (base, target)
    with pytest.raises(SetupError, match=r"no longer in this repository.*--fresh"):
        keep_base(repo, opened().model_copy(update={"base": lost}))


@pytest.mark.slow
def test_a_retraction_whose_work_was_pruned_before_it_was_collected_is_acted_on(project, monkeypatch):
    ending = collect._ending

    def after_a_gc(context, record, worker_exit):
        if isinstance(worker_exit.last.result, Retraction):
            project.git("gc", "-q", "--prune=now")
        return ending(context, record, worker_exit)

    monkeypatch.setattr(collect, "_ending", after_a_gc)
    project.script.update(plan=[plan()] * 2, tests=[[write("tests/a.py", ""), *retract("One day")], writes_tests()])
    project.run().ends("delivered")
