"""A workspace whose members have their own runners, and whose pinned package manager is not installed."""

import json

import pytest

from tests.support.samples import VITEST
from tests.support.toolchains import run_once

pytestmark = pytest.mark.xdist_group("vitest")
CORE = {"name": "core", "type": "module", "main": "dist/index.js"}
APP = {"name": "app", "type": "module", "dependencies": {"core": "*"}, "scripts": {"test": "vitest --bail 1"}}


def workspace(sample_project, core_test):
    scripts = {"build": "mkdir dist && cp index.js dist/", "test": core_test}
    project = sample_project(
        VITEST,
        {
            "package.json": json.dumps({"packageManager": "pnpm@10.1.0", "scripts": {"test": "pnpm -r test"}}),
            "pnpm-workspace.yaml": "packages: ['libs/*']\n",
            "libs/core/package.json": json.dumps({**CORE, "scripts": scripts}),
            "libs/core/index.js": "export const rate = 25;\n",
            "libs/core/a.test.js": 'import { it } from "node:test";\nit("works", () => { throw Error("no") });\n',
            "libs/app/package.json": json.dumps(APP),
            "libs/app/a.test.js": 'import { expect, it } from "vitest";\nimport { rate } from "core";\n'
            'it("works", () => expect(rate).toBe(25));\n',
        },
    )
    (project.root / "node_modules/core").symlink_to("../libs/core")
    project.write({"libs/core/dist/index.js": "export const rate = 'stale';\n"})
    return project


def test_each_member_runs_on_a_fresh_build_past_anothers_failure(sample_project):
    run, report = run_once(workspace(sample_project, "node --test"))

    assert report.cases == {"libs/core/a.test.js::works": "failed", "libs/app/a.test.js::works": "passed"}
    assert run.exit_code == 1


def test_tests_of_a_prompt_can_send_control_keys(sample_project):
    test = """import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { expect, it } from "vitest";
it("moves left", () => {
  const prompt = createInterface({ input: new PassThrough(), terminal: true });
  prompt.write("ab");
  prompt.write(null, { name: "left" });
  expect(prompt.cursor).toBe(1);
});
it("differs", () => expect({ a: 1 }).toEqual({ a: 2 }));
"""
    _, report = run_once(sample_project(VITEST, {"test/a.test.js": test}))

    assert report.cases["test/a.test.js::moves left"] == "passed"
    assert "[3" not in report.messages["test/a.test.js::differs"]  # No remains of a colour.


def test_a_member_that_writes_no_report_leaves_the_run_without_one(sample_project):
    run, report = run_once(workspace(sample_project, "true || node --test"), needs_report=False)

    assert report is None
    assert "wrote no report" in run.problem
