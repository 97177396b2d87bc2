"""The part of a ticket's state that holds the change to the code, and what has been shown about it."""

from dataclasses import dataclass, field

from scarsd.contracts.results import Job
from scarsd.contracts.suite import SuiteRun
from scarsd.ledger.entries import Candidate, Mutated, Proved, Staged, Waived


@dataclass
class ChangeState:
    # Each new tree replaces these four.
    candidate: Candidate | None = None
    handed_in_by: Job | None = None
    proved: Proved | None = None
    mutated: Mutated | None = None

    baseline: SuiteRun | None = None
    frozen_tree: str | None = None
    """The tree that the tests job last handed in."""
    frozen_tests: set[str] = field(default_factory=set)
    """The new tests that have been seen to fail, which every later tree must keep."""
    stage_runs: dict[tuple[str, str], Staged] = field(default_factory=dict)
    """The results of the team's stages, by tree and stage."""
    waivers: list[tuple[str, Waived]] = field(default_factory=list)
    """Each waiver, with the person who gave it."""

    @property
    def tree(self) -> str | None:
        return self.candidate.tree if self.candidate else None

    @property
    def conflicted_jobs(self) -> set[Job]:
        """The jobs whose files still have conflict markers in the candidate."""
        return set(self.candidate.unresolved.values()) if self.candidate else set()

    def waiver(self, condition: str) -> tuple[str, Waived] | None:
        """Who waived a condition for the candidate. A waiver of `red` lasts until the tests are written again."""
        for person, waived in self.waivers:
            covers_tests = condition == "red" and waived.tree == self.frozen_tree
            if waived.condition == condition and (waived.tree == self.tree or covers_tests):
                return person, waived
        return None

    def staged(self, stage: str) -> Staged | None:
        """The result of one of the team's stages on the candidate, if it has run."""
        return self.stage_runs.get((self.candidate.tree, stage)) if self.candidate else None

    def hand_in(self, candidate: Candidate, job: Job | None) -> None:
        self.candidate, self.handed_in_by, self.proved, self.mutated = candidate, job, None, None
        if job is Job.TESTS:
            self.frozen_tree = candidate.tree

    def record_proof(self, proved: Proved) -> None:
        self.proved, self.mutated, proof = proved, None, proved.proof
        # Tests that were hidden in red, or written during a repair, are first seen in green.
        seen_failing = {*proof.newly_failing, *proof.witnesses, *proof.regressions} - set(proof.flaky)
        self.frozen_tests |= seen_failing & set(proof.new_tests)

    def forget_unfinished_stages(self) -> None:
        """Let the stages that gave no result run again."""
        self.stage_runs = {key: staged for key, staged in self.stage_runs.items() if not staged.run.problem}

    def forget_base(self, unchanged_stages: set[str]) -> None:
        """Drop the results that depend on the base. A new base can define another check under a stage's old name."""
        self.baseline = None
        self.stage_runs = {key: staged for key, staged in self.stage_runs.items() if staged.stage in unchanged_stages}

    def without_work(self) -> "ChangeState":
        """What is left when the plan is dropped, with all that was written for it."""
        return ChangeState(baseline=self.baseline, stage_runs=self.stage_runs, waivers=self.waivers)
