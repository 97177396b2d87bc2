"""One tiny project for each runner, with the same bug: a book that is one day late costs nothing."""

from dataclasses import dataclass, replace

from scarsd.demo.scripted import call, write
from tests.support import library


@dataclass(frozen=True)
class Sample:
    runner: str
    programs: tuple[str, ...]
    source: str
    old_tests: str
    new_tests: str
    files: dict[str, str]
    test: str
    """The new test file, in which CALL stands for what must be 25."""
    witness: str
    addition: str
    """Defines `cap`, which gives 25."""
    calls: tuple[str, str] = ("fee(1)", "cap()")

    @property
    def fixed(self):
        return self.files[self.source].replace("< 2", "< 1")

    @property
    def failing_test(self):
        return {self.new_tests: self.test.replace("CALL", self.calls[0])}

    @property
    def unloadable_test(self):
        return {self.new_tests: self.test.replace("CALL", self.calls[1]).replace("{ fee }", "{ cap }")}

    def script(self, tests, *fixes, **plan):
        premise = {"claim": "One day is free", "status": "established"}
        premise["citations"] = [{"path": self.source, "quote": "< 2"}]
        return {
            "plan": [library.plan(premises=[premise], files=[self.source], **plan)],
            "tests": [library.writes_tests(tests)],
            "fix": [[write(self.source, each), call("submit_fix", summary="Fixed")] for each in fixes],
            "verdict": [[library.PASS]],
        }


_JS = "export const fee = (days) => (days < 2 ? 0 : 25 * days);\n"
_VITEST = 'import { describe, expect, it } from "vitest";\nimport * as loans from "../src/loans.js";\n'
_NODE = 'import assert from "node:assert";\nimport { describe, it } from "node:test";\n'
_NODE += 'import { fee } from "../src/loans.js";\n'
_GO = 'package loans\n\nimport "testing"\n\n'
_UNITTEST = "import unittest\n\nfrom loans import fee\n\n\nclass Fees(unittest.TestCase):\n"

VITEST = Sample(
    runner="vitest",
    programs=("node",),
    source="src/loans.js",
    old_tests="test/loans.test.js",
    new_tests="test/late.test.js",
    files={
        "package.json": '{"type": "module", "scripts": {"test": "vitest --bail 1"}}',
        ".gitignore": "node_modules\n",
        "src/loans.js": _JS,
        "test/loans.test.js": _VITEST + 'it("charges each day", () => expect(loans.fee(4)).toBe(100));\n',
    },
    test=_VITEST + 'const due = loans.CALL;\ndescribe("fee", () => it("one day", () => expect(due).toBe(25)));\n',
    witness="test/late.test.js::fee > one day",
    addition="export const cap = () => 25;\n",
)
NODE = Sample(
    runner="node",
    programs=("node",),
    source="src/loans.js",
    old_tests="test/loans.test.js",
    new_tests="test/late.test.js",
    files={
        "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
        "src/loans.js": _JS,
        "test/loans.test.js": _NODE + 'it("charges each day", () => assert.equal(fee(4), 100));\n',
    },
    test=_NODE + 'describe("fee", () => it("one day", () => assert.equal(CALL, 25)));\n',
    witness="test/late.test.js::fee > one day",
    addition="export const cap = () => 25;\n",
)
NPM = replace(
    NODE,
    runner="npm",
    files={**NODE.files, "package.json": '{"type": "module", "scripts": {"test": "yarn unit", "unit": "node --test"}}'},
)


def _commonjs(runner, head, check):
    """`check` is a statement in which `t` is the test's argument, and DUE must be WANTED."""
    head += 'const loans = require("../src/loans.js");\n'
    takes = "(t)" if check.startswith("t.") else "()"

    def test(name, due, wanted):
        return f'it("{name}", {takes} => {{ {check.replace("DUE", due).replace("WANTED", wanted)} }});\n'

    return Sample(
        runner=runner,
        programs=("node",),
        source="src/loans.js",
        old_tests="test/loans.test.js",
        new_tests="test/late.test.js",
        files={
            "package.json": f'{{"scripts": {{"test": "{runner}"}}}}',
            ".gitignore": "node_modules\n",
            "src/loans.js": _JS.replace("export const ", "exports."),
            "test/loans.test.js": head + test("charges each day", "loans.fee(4)", "100"),
        },
        test=head + "const due = loans.CALL;\n" + test("one day", "due", "25"),
        witness="test/late.test.js::one day",
        addition="exports.cap = () => 25;\n",
    )


JEST = _commonjs("jest", "", "expect(DUE).toBe(WANTED)")
MOCHA = _commonjs("mocha", 'const assert = require("assert");\n', "assert.equal(DUE, WANTED)")
AVA = _commonjs("ava", 'const it = require("ava");\n', "t.is(DUE, WANTED)")
_TAPE = _commonjs("tape", 'const it = require("tape");\n', "t.equal(DUE, WANTED); t.end()")
TAPE = replace(_TAPE, files={**_TAPE.files, "package.json": '{"scripts": {"test": "tape test/*.js"}}'})
GO = Sample(
    runner="go",
    programs=("go",),
    source="loans/loans.go",
    old_tests="loans/loans_test.go",
    new_tests="loans/late_test.go",
    files={
        "go.mod": "module example.org/library\n\ngo 1.19\n",
        "loans/loans.go": "package loans\n\nfunc Fee(days int) int {\n\tif days < 2 {\n\t\treturn 0\n\t}\n"
        "\treturn 25 * days\n}\n",
        "loans/loans_test.go": _GO + "func TestEachDay(t *testing.T) {\n\tif Fee(4) != 100 {\n\t\tt.Fail()\n\t}\n}\n",
    },
    test=_GO + "func TestOneDay(t *testing.T) {\n\tif CALL != 25 {\n\t\tt.Fail()\n\t}\n}\n",
    witness="loans/late_test.go::TestOneDay",
    addition="\nfunc Cap() int { return 25 }\n",
    calls=("Fee(1)", "Cap()"),
)
CARGO = Sample(
    runner="cargo",
    programs=("cargo",),
    source="src/lib.rs",
    old_tests="tests/loans.rs",
    new_tests="tests/late.rs",
    files={
        "Cargo.toml": '[package]\nname = "loans"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn fee(days: u32) -> u32 {\n    if days < 2 { 0 } else { 25 * days }\n}\n",
        "tests/loans.rs": "#[test]\nfn each_day() {\n    assert_eq!(loans::fee(4), 100);\n}\n",
    },
    test="#[test]\nfn one_day() {\n    assert_eq!(loans::CALL, 25);\n}\n",
    witness="tests/late.rs::one_day",
    addition="\npub fn cap() -> u32 {\n    25\n}\n",
)
PYTEST = Sample(
    runner="pytest",
    programs=(),
    source="loans.py",
    old_tests="test/testloans.py",
    new_tests="test/testlate.py",
    files={
        "loans.py": "def fee(days):\n    return 0 if days < 2 else 25 * days\n",
        "test/testloans.py": _UNITTEST + "    def test_each_day(self):\n        self.assertEqual(fee(4), 100)\n",
    },
    test="import unittest\n\nimport loans\n\nDUE = loans.CALL\n\n\nclass Fees(unittest.TestCase):\n"
    "    def test_one_day(self):\n        for due in (25, DUE, 25):\n            with self.subTest(due):\n"
    "                self.assertEqual(due, 25)\n",
    witness="test/testlate.py::Fees::test_one_day",
    addition="\n\ndef cap():\n    return 25\n",
)
UNITTEST = replace(
    PYTEST, runner="unittest", files=PYTEST.files | {"Makefile": "test:\n\tpython -m unittest discover test\n"}
)
SAMPLES = [VITEST, NODE, GO, CARGO, PYTEST, UNITTEST]


PNG = b"\x89PNG\r\n\x1a\n and no pixels"
