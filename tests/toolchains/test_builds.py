"""A build that objects and still writes its output, as tsc does after a type error."""

import json

import pytest

from tests.support.samples import NODE

BUILD = "mkdir dist && cp src/loans.js dist/ && if grep -q untyped src/loans.js; then echo 'error TS7006'; exit 2; fi"
HEAD = 'import assert from "node:assert";\nimport { it } from "node:test";\nimport { fee } from "../dist/loans.js";\n'
OLD, NEW = "export const fee = (days) => days * 25;\n", "export const fee = (days) => Math.min(days * 25, 500);\n"
UNTYPED = "export const untyped = true;\n"


def changed(sample_project, old, new, test="node --test"):
    manifest = {"type": "module", "scripts": {"build": BUILD, "test": test, "unit": "node --test"}}
    files = {"package.json": json.dumps(manifest), ".gitignore": "dist\n", "src/loans.js": old}
    files["test/loans.test.js"] = HEAD + 'it("charges", () => assert.equal(fee(4), 100));\n'
    project = sample_project(NODE, files)
    project.write({"src/loans.js": new, "test/cap.test.js": HEAD + 'it("caps", () => assert.equal(fee(99), 500));\n'})
    return project


@pytest.mark.parametrize("test", ["node --test", "npm run unit"])
def test_a_change_that_breaks_the_build_is_a_regression_though_every_test_passes(sample_project, test):
    project = changed(sample_project, OLD, NEW + UNTYPED, test)

    result = project.scarsd("check", "--json").ends("refused")

    assert result.open == {"no_regression": "1 test newly failed: npm run build"}
    assert project.scarsd("verify", result.json["ticket"]).code == 0


def test_a_build_that_failed_before_is_named_and_holds_nothing_back(sample_project):
    result = changed(sample_project, OLD + UNTYPED, NEW + UNTYPED).scarsd("check")

    assert result.code == 0
    assert "npm run build, because loading failed (error TS7006)" in result.out


def test_a_build_that_passes_is_not_named_as_failed(sample_project):
    result = changed(sample_project, OLD, NEW).scarsd("check")

    assert result.code == 0
    assert "loading failed" not in result.out
