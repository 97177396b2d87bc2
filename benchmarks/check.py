"""`scarsd check` beside one plain run of the suite, which keeps one core busy throughout."""

import statistics

from benchmarks.project import TEST, Project, new_project

RUNS, FILES = 3, 40
TARGETS = {"A first check": 1.9, "The next on that base": 1.4, "The same check again": 0.1}
WORK = """import pytest


@pytest.mark.parametrize("n", range(25))
def test_work(n):
    assert sum(i * i for i in range(400_000)) > n
"""


def one_round(project: Project, number: int) -> tuple[float, ...]:
    """Return the time of the plain suite, and then of each check in `TARGETS`."""

    def fix(addend: int) -> None:
        code = f"def add(a, b):\n    return a + b  # Try {addend}.\n"
        project.commit({"sums.py": code, "tests/test_new.py": TEST.format("new", addend, 2 + addend)})

    def plain() -> float:
        return project.seconds("env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "python", "-m", "pytest", "-q")

    def check() -> float:
        return project.seconds("scarsd", "check", "fix", "--base", "trunk", "--no-critic")

    # A new base each time, so that no square comes from the cache.
    project.git("switch", "trunk")
    project.commit({"version": str(number)})
    project.git("switch", "-C", "fix")
    fix(1)
    before, first, again = plain(), check(), check()
    fix(2)
    following = check()
    return (before + plain()) / 2, first, following, again


def main() -> None:
    with new_project() as project:
        project.git("switch", "-c", "trunk")
        files = {f"tests/test_work_{number}.py": WORK for number in range(FILES)}
        project.commit(files | {".gitignore": "__pycache__/\n"})
        suites, *checks = zip(*(one_round(project, number) for number in range(RUNS)), strict=True)
    print(f"The plain suite: {statistics.median(suites):.1f} s")
    for (name, target), times in zip(TARGETS.items(), checks, strict=True):
        ratio = statistics.median(ours / suite for ours, suite in zip(times, suites, strict=True))
        print(f"{name}: {statistics.median(times):.1f} s, {ratio:.2f} times the plain suite (target {target})")


if __name__ == "__main__":
    main()
