"""Sample projects on this machine's own Node, Go and Cargo."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from scarsd.contracts import settings
from scarsd.contracts.suite import SuiteOrder
from scarsd.settings.resolve import resolve_environment
from scarsd.workspace.runs.suite import load_report, run_suite
from tests.support.programs import need
from tests.support.repos import PATH, environment

_LOCKED = Path(__file__).parents[1] / "toolchains/javascript"


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    folder = shutil.copytree(_LOCKED, tmp_path_factory.mktemp("npm") / "project")
    options = ("--silent", "--no-audit", "--ignore-scripts", "--prefer-offline")
    subprocess.run([need("npm"), "ci", *options], cwd=folder, check=True)
    return folder / "node_modules"


@pytest.fixture(scope="session")
def build_caches(tmp_path_factory):
    """Passed from one test's repository to the next, which saves compiling Go's standard library in each."""
    return tmp_path_factory.mktemp("build-caches")


@pytest.fixture
def sample_project(new_project, request, build_caches):
    made = []

    def make(sample, files=()):
        folders = [str(Path(need(program)).parent) for program in sample.programs]
        project = new_project({**sample.files, **dict(files), "tickets/T-1.md": "# The first late day is free\n"})
        project.env["PATH"] = os.pathsep.join([*folders, PATH])
        if "cargo" in sample.programs:
            project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        if sample.runner in ("vitest", "jest", "mocha", "ava", "tape"):
            modules = request.getfixturevalue("node_modules")
            shutil.copytree(modules, project.root / "node_modules", symlinks=True, copy_function=os.link)
        project.configure(tests={"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}})
        store = project.repository.state.cache / "build"
        if (kept := build_caches / sample.runner).exists():
            store.parent.mkdir(parents=True, exist_ok=True)
            kept.rename(store)
        made.append((store, kept))
        return project

    yield make
    for store, kept in made:
        if store.exists():
            store.rename(kept)


def run_once(project, files=None, share=None, needs_report=True, stops_early=False, **tests):
    """One run of HEAD, with whatever is detected, and its report."""
    repo, commit, path = project.repository, project.git("rev-parse", "HEAD"), project.env["PATH"]
    written = settings.Settings(tests=settings.Tests(**tests), sandbox=settings.Sandbox(share=share))
    found = resolve_environment(repo, commit, written, path)
    where = environment(found.tests, path, share=found.sandbox.share)
    tree = repo.tree_of(commit)
    run = run_suite(repo, SuiteOrder(commit=commit, tree=tree, environment=where, files=files, stops_early=stops_early))
    assert run.report or not needs_report, (run.problem, repo.state.blobs.get(run.output).decode())
    return run, run.report and load_report(repo.state.blobs, run.report)
