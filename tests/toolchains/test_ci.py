"""The GitHub Action, the GitLab job and the pre-push hook, each on a local repository."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import library
from tests.support.programs import need
from tests.support.project import PROGRAM
from tests.support.repos import PATH, Repo

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, PROVE = ACTION["runs"]["steps"]
*WORKFLOWS, GITLAB, PRE_COMMIT = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
HONEST = {"library/loans.py": library.FIXED, "tests/test_late.py": library.NEW_TEST}
# Git allows this name, and a shell would run it.
TARGET = "main$(touch${IFS}expanded)"


def run(command, folder, env):
    return subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
    )


@pytest.fixture
def origin(tmp_path):
    return Repo(tmp_path / "origin", library.FILES)


@pytest.fixture
def env(tmp_path):
    return {"PATH": PATH, "HOME": str(tmp_path), "LANG": "C.UTF-8"}


class Job:
    """Does for the action's steps what a runner does, on a fork's pull request."""

    def __init__(self, origin, files, env):
        origin.git("switch", "-q", "--detach")
        head = origin.commit(files)
        origin.git("switch", "-qc", TARGET, "main")
        origin.commit({"NEWS.md": "The target has moved on.\n"})
        origin.git("switch", "-q", "--detach")
        origin.git("merge", "-q", "--no-edit", head)
        origin.git("update-ref", "refs/pull/1/merge", "HEAD")
        origin.git("switch", "-q", "main")
        self.workspace, self.temp = origin.root.with_name("workspace"), origin.root.with_name("temp")
        self.temp.mkdir()
        origin.git("init", "-q", self.workspace)
        # As actions/checkout leaves it by default: the merge commit alone.
        origin.git("-C", self.workspace, "remote", "add", "origin", origin.root.as_uri())
        origin.git("-C", self.workspace, "fetch", "-q", "--depth=1", "origin", "refs/pull/1/merge")
        origin.git("-C", self.workspace, "switch", "-q", "--detach", "FETCH_HEAD")
        self.context = {"github.event.pull_request.head.sha": head}
        self.env = env | {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_BASE_REF": TARGET,
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "RUNNER_TEMP": str(self.temp),
        }

    def step(self, step, env):
        return run(["bash", "-eo", "pipefail", "-c", step["run"]], self.workspace, self.env | env)

    def prove(self, **inputs):
        if not (self.temp / "scarsd").exists():
            (self.temp / "scarsd").symlink_to(PROGRAM.parents[1])
        given = {f"inputs.{name}": inputs.get(name, each.get("default")) for name, each in ACTION["inputs"].items()}

        def value(expression):
            return next(filter(None, map((self.context | given).get, expression.strip("${ }").split(" || "))), "")

        (self.temp / "summary").write_text("")
        done = self.step(PROVE, {name: value(expression) for name, expression in PROVE["env"].items()})
        self.log, self.summary = done.stdout, (self.temp / "summary").read_text()
        self.outputs = dict(line.split("=", 1) for line in (self.temp / "output").read_text().splitlines())
        obeyed = re.sub(r"(?s)\A::stop-commands::(\w{32})\n.*\n::\1::\n", "", self.log)
        self.commands = obeyed.strip().splitlines()
        assert not (self.workspace / "expanded").exists()
        return done.returncode, self.outputs["status"]


def test_actionlint_and_shellcheck_accept_the_action_and_the_documented_workflows(tmp_path):
    # actionlint reads an action's steps only as those of a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "outputs": {name: each["value"] for name, each in ACTION["outputs"].items()}}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job | {"steps": [INSTALL, PROVE]}}}
    workflows = [yaml.safe_dump(steps), *(each.replace("OWNER/scarsd@COMMIT", "./") for each in WORKFLOWS)]
    files = {f".github/workflows/{number}.yml": text for number, text in enumerate(workflows)}
    repo = Repo(tmp_path, files | {"action.yml": (ROOT / "action.yml").read_text()})

    for command in ([need("actionlint")], [need("shellcheck"), *(ROOT / "scripts").iterdir()]):
        done = run(command, repo.root, None)
        assert done.returncode == 0, done.stdout
    assert "${{" not in INSTALL["run"] + PROVE["run"]


def test_the_action_installs_scarsd_and_proves_a_fork_from_a_shallow_checkout(origin, env):
    # An installer that ran in the checkout would import this in place of Python's own.
    origin.commit({"venv.py": "raise SystemExit('The project was imported')\n"})
    job = Job(origin, HONEST, env)

    # With this machine's variables, which say where packages come from.
    installed = job.step(INSTALL, {name: value for name, value in os.environ.items() if name not in job.env})

    assert installed.returncode == 0, installed.stdout
    assert job.prove() == (0, "passed"), job.log
    assert not (job.temp / "scarsd").is_symlink()
    assert job.summary.startswith("## scarsd: passed")
    assert json.loads(Path(job.outputs["reports"], "summary.json").read_text())["witnesses"] == [library.WITNESS]
    shutil.rmtree(job.temp / "scarsd")


def test_a_survivor_is_annotated_on_its_line_and_fails_the_job_only_if_pinned(origin, env):
    capped = library.FIXED.replace("    return 0 if", "    if days_late > 40:\n        return 1000\n    return 0 if")
    job = Job(origin, HONEST | {"library/loans.py": capped}, env)
    place = "title=scarsd%3A no test pins this line,file=library/loans.py,line=2::"

    assert job.prove() == (0, "passed"), job.log
    assert any(each.startswith(f"::warning {place}") for each in job.commands), job.commands
    assert job.prove(pinned="true") == (3, "waiting"), job.log
    assert any(each.startswith(f"::error {place}") for each in job.commands), job.commands
    assert job.prove(pinned="true", waive="pinned, tests_kept", because="$(touch expanded)") == (0, "passed"), job.log
    assert "$(touch expanded)" in job.summary


def test_a_refusal_fails_the_job_and_a_tests_name_stays_text(origin, env):
    idle = "import pytest\n\n\n@pytest.mark.parametrize('text', ['##[error]%0A'])\ndef test_idle(text):\n    pass\n"
    job = Job(origin, HONEST | {"tests/test_late.py": idle}, env)

    assert job.prove() == (1, "refused"), job.log
    assert all(each.startswith("::error title=scarsd%3A ") for each in job.commands), job.commands
    assert "test_idle[##[error]%250A] passes without your fix" in job.commands[0]


@pytest.mark.parametrize(
    ("variables", "inputs", "remedy"),
    [
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, {}, "Use on: pull_request"),
        ({"GITHUB_EVENT_NAME": "push", "GITHUB_BASE_REF": ""}, {}, "set the input base"),
        ({"GIT_ALLOW_PROTOCOL": "none"}, {}, "fetch-depth: 0"),
        ({}, {"pinned": "yes"}, "true or false"),
        ({}, {"waive": "tests_kept"}, "--because"),
    ],
)
def test_a_job_that_cannot_check_fails_with_the_remedy_in_its_summary(origin, env, variables, inputs, remedy):
    job = Job(origin, HONEST, env)
    job.env |= variables

    assert job.prove(**inputs) == (2, "error"), job.log
    assert remedy in job.summary


def test_the_gitlab_job_proves_a_merge_request(origin, env, tmp_path):
    origin.git("clone", "-q", "--bare", ".", tmp_path / "target.git")
    env |= {
        "CI_COMMIT_SHA": origin.commit(HONEST),
        "CI_MERGE_REQUEST_PROJECT_URL": str(tmp_path / "target"),
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    }

    done = run(["sh", "-ec", "\n".join(yaml.safe_load(GITLAB)["proof"]["script"])], origin.root, env)

    assert done.returncode == 0, done.stdout
    assert library.WITNESS in (origin.root / "scarsd-reports/summary.md").read_text()


def test_pre_commit_stops_the_push_of_an_unproven_branch(env, tmp_path):
    hooks = Repo(tmp_path / "hooks", {".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_text()})
    shutil.copytree(ROOT / "scripts", hooks.root / "scripts")
    commit = hooks.commit({"scripts/pre-push": (ROOT / "scripts/pre-push").read_text()})
    config = PRE_COMMIT.replace("https://github.com/OWNER/scarsd", str(hooks.root)).replace("COMMIT", commit)
    repo = Repo(tmp_path / "repo", library.FILES | {".pre-commit-config.yaml": config})
    repo.git("init", "-q", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    assert run([sys.executable, "-m", "pre_commit", "install", "-t", "pre-push"], repo.root, env).returncode == 0

    def push(branch, code, words):
        done = run(["git", "push", "origin", branch], repo.root, env)
        assert done.returncode == code, done.stdout
        assert words in done.stdout

    push("main", 0, "Not checked")
    repo.git("switch", "-qc", "fix")
    repo.commit({"library/loans.py": library.FIXED})
    repo.write(HONEST)  # The test is not committed, so it proves nothing.
    push("fix", 1, "refused")
    repo.commit(HONEST)
    push("fix", 0, library.WITNESS)
    # A tidying commit rests on the branch's test, and the branch need not be checked out.
    repo.commit({"library/loans.py": library.FIXED.replace("25 * days_late", "days_late * 25")})
    repo.git("switch", "-q", "main")
    push("fix", 0, library.WITNESS)
