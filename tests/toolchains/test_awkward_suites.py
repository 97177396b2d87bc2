"""What each real runner reports of a suite that goes wrong in every way it can."""

import subprocess

import pytest

from tests.support.samples import AVA, CARGO, GO, JEST, MOCHA, NODE, VITEST
from tests.support.toolchains import run_once

P, F, S = "passed", "failed", "skipped"
FROM_VITEST = 'import { afterAll, beforeAll, describe, expect, it } from "vitest";\n'
FROM_NODE = 'import { after, describe, it } from "node:test";\n'


@pytest.mark.xdist_group("vitest")
def test_vitest(sample_project):
    files = {
        "vitest.config.js": "export default { test: { bail: 1 } };\n",
        "test/a.test.js": FROM_VITEST
        + 'describe("cart", () => { it.each([1, 2])("n %i", (n) => expect(n).toBe(2)); it.todo("later") });\n',
        "test/before.test.js": FROM_VITEST
        + 'describe("a", () => describe("b", () => { beforeAll(() => { throw Error("boom") }); it("x", () => {}) }));',
        "test/after.test.js": FROM_VITEST + 'afterAll(() => { throw Error("boom") }); it("x", () => {});\n',
        "test/unloadable.test.js": 'import "../absent.js";\n',
    }
    project = sample_project(VITEST, files)

    _, report = run_once(project)

    assert report.cases == {
        "test/a.test.js::cart > n 1": F,
        "test/a.test.js::cart > n 2": P,
        "test/a.test.js::cart > later": S,
        "test/after.test.js::x": P,
        "test/loans.test.js::charges each day": P,
    }
    assert report.load_errors.keys() == {"test/before.test.js", "test/after.test.js", "test/unloadable.test.js"}
    assert "absent.js" in report.load_errors["test/unloadable.test.js"]
    assert list(run_once(project, ("test/loans.test.js",))[1].cases) == ["test/loans.test.js::charges each day"]


@pytest.mark.xdist_group("vitest")
def test_vitest_in_a_subfolder_with_reporter_settings_of_its_own(sample_project):
    reporter = '["junit", { outputFile: "theirs.xml", classnameTemplate: "x" }]'
    test = FROM_VITEST + 'it("x", () => {});\n'
    files = {"website/vitest.config.js": f"export default {{ test: {{ reporters: [{reporter}] }} }};\n"}
    project = sample_project(VITEST, files | {"website/test/loans.test.js": test})

    _, report = run_once(project, command="cd website && ../node_modules/.bin/vitest run")

    assert report.cases == {"website/test/loans.test.js::x": P}


@pytest.mark.xdist_group("vitest")
def test_a_rejection_that_no_test_owns_breaks_its_file(sample_project):
    leak = FROM_VITEST + 'it("leaks", () => { Promise.reject(Error("nobody caught this")) });\n'
    project = sample_project(VITEST, {"test/leak.test.js": leak})

    assert "nobody caught this" in run_once(project)[1].load_errors["test/leak.test.js"]


def test_node(sample_project):
    files = {
        "test/a.test.js": FROM_NODE
        + 'it("charges each day", () => { throw Error("raw \\x01") }); it.todo("later", () => { throw 1 });\n'
        + 'it("parent", async (t) => { await t.test("child", () => {}); throw Error("after its child") });\n',
        "test/hook.test.js": FROM_NODE + 'describe("a", () => { after(() => { throw 1 }); it("x", () => {}) });\n',
        "test/unloadable.test.js": 'import "../absent.js";\n',
        "test/quits.test.js": "process.exit(0);\n",
    }

    _, report = run_once(sample_project(NODE, files), command="npm test")

    assert report.cases == {
        "test/a.test.js::charges each day": F,
        "test/a.test.js::later": S,
        "test/a.test.js::parent": F,
        "test/a.test.js::parent > child": P,
        "test/hook.test.js::a > x": P,
        "test/loans.test.js::charges each day": P,
    }
    assert report.load_errors.keys() == {"test/hook.test.js", "test/unloadable.test.js"}
    assert "absent.js" in report.load_errors["test/unloadable.test.js"]


def test_a_test_that_a_helper_makes_belongs_to_the_file_that_node_ran(sample_project):
    files = {
        "shared.js": FROM_NODE + 'export const conforms = (ok) => it("conforms", () => { if (!ok) throw 1 });\n',
        "test/a.test.js": 'import { conforms } from "../shared.js";\nconforms(true);\n',
        "test/b.test.js": 'import { conforms } from "../shared.js";\nconforms(false);\n',
        "test/forks.test.js": FROM_NODE
        + 'import { execFileSync } from "node:child_process";\n'
        + 'it("is quiet", () => { if (execFileSync("node", [...process.execArgv, "src/loans.js"])[0]) throw 1 });\n',
    }

    _, report = run_once(sample_project(NODE, files), command="node --test --test-concurrency=3")

    assert report.cases == {
        "test/a.test.js::conforms": P,
        "test/b.test.js::conforms": F,
        "test/forks.test.js::is quiet": P,
        "test/loans.test.js::charges each day": P,
    }


@pytest.mark.xdist_group("jest")
def test_jest(sample_project):
    files = {
        "jest.config.js": 'module.exports = { bail: 1, reporters: ["summary"], testPathIgnorePatterns: ["slow"] };\n',
        "test/a.test.js": 'describe("cart", () => { it.each([1, 2])("n %i", (n) => expect(n).toBe(2)) });\n'
        'it.todo("later"); it.failing("known", () => { throw Error() });\n',
        "test/after.test.js": 'afterAll(() => { throw Error("boom") }); it("x", () => {});\n',
        "test/slow.test.js": 'it("x", () => {});\n',
    }
    project = sample_project(JEST, files)

    _, report = run_once(project)

    assert report.cases == {
        "test/a.test.js::cart > n 1": F,
        "test/a.test.js::cart > n 2": P,
        "test/a.test.js::later": S,
        "test/a.test.js::known": S,
        "test/after.test.js::x": P,
        "test/loans.test.js::charges each day": P,
    }
    assert "boom" in report.load_errors["test/after.test.js"]
    assert run_once(project, ("test/slow.test.js",))[1].cases == {}


@pytest.mark.xdist_group("mocha")
def test_mocha(sample_project):
    files = {
        ".mocharc.yml": "bail: true\nparallel: true\nexit: true\nreporter: dot\n",
        "test/a.js": 'describe("half", () => { it("x", () => {}); absent() });\n',
        "test/b.js": 'describe("cart", function () { this.bail(true); it("a", () => { throw 1 }); it("b", () => {});\n'
        'it("later"); it("twice", (done) => { done(); done() }); it("skips", function () { this.skip() }) });\n',
        "test/before.js": 'describe("a", () => { before(() => { throw Error("boom") }); it("x", () => {}) });\n',
        "throws.js": "absent();\n",
        "test/c.mjs": 'import "../throws.js";\n',
        "test/d.mjs": 'await 0; it("module", () => {});\n',
    }

    _, report = run_once(sample_project(MOCHA, files))

    assert report.cases == {
        "test/b.js::cart > a": F,
        "test/b.js::cart > b": P,
        "test/b.js::cart > later": S,
        "test/b.js::cart > twice": F,
        "test/b.js::cart > skips": S,
        "test/d.mjs::module": P,
        "test/loans.test.js::charges each day": P,
    }
    assert report.load_errors.keys() == {"test/a.js", "test/before.js", "test/c.mjs"}
    assert "boom" in report.load_errors["test/before.js"]


@pytest.mark.xdist_group("mocha")
@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("absent();", []),
        ("before(() => { throw 1 });", [MOCHA.old_tests]),
        ("after(() => { setTimeout(() => absent(), 200) });", [MOCHA.old_tests]),
    ],
)
def test_mocha_fails_on_an_error_outside_any_test(sample_project, text, others):
    run, report = run_once(sample_project(MOCHA, {"test/a.js": text}))

    assert run.exit_code != 0
    assert list(report.load_errors) == ["test/a.js", *others]


@pytest.mark.xdist_group("ava")
def test_ava(sample_project):
    head = 'const it = require("ava");\n'
    files = {
        "package.json": '{"scripts": {"test": "NODE_OPTIONS=--no-warnings ava"}, "ava": {"failFast": true}}',
        "test/a.js": head + 'it("sum", (t) => t.is(1, 2)); it.todo("later"); it.failing("known", (t) => t.fail());\n',
        "test/before.js": head + 'it.before(() => { throw Error("boom") }); it("x", (t) => t.pass());\n',
        "test/leak.js": head + 'it("leaks", (t) => { Promise.reject(Error("nobody caught this")); t.pass() });\n',
        "test/empty.js": "",
    }

    _, report = run_once(sample_project(AVA, files))

    assert report.cases == {
        "test/a.js::sum": F,
        "test/a.js::later": S,
        "test/a.js::known": S,
        "test/leak.js::leaks": P,
        "test/loans.test.js::charges each day": P,
    }
    assert report.load_errors.keys() == {"test/before.js", "test/leak.js", "test/empty.js"}
    assert "boom" in report.load_errors["test/before.js"]


@pytest.mark.xdist_group("go")
def test_go(sample_project):
    head = 'package p\n\nimport (\n\t"os"\n\t"testing"\n)\n\nvar _ = os.Args\n\n'
    files = {
        "top_test.go": head
        + 'func TestTable(t *testing.T) {\n\tt.Run("a b", func(t *testing.T) { t.Fatal("too few") })\n'
        + '\tt.Run("c", func(t *testing.T) { t.Skip() })\n}\n'
        + "func TestQuits(t *testing.T) { os.Exit(1) }\nfunc TestNever(t *testing.T) {}\n",
        "unbuilt/a_test.go": head + "func TestA(t *testing.T) { Absent() }\n",
        "unbuilt/b_test.go": head + "func TestB(t *testing.T) {}\n",
        "leaky/a_test.go": head + "func TestMain(m *testing.M) { m.Run(); os.Exit(3) }\nfunc TestA(t *testing.T) {}\n",
    }
    project = sample_project(GO, files)

    _, report = run_once(project, command="go test -failfast ./...")

    assert report.cases == {
        "top_test.go::TestTable": F,
        "top_test.go::TestTable[a_b]": F,
        "top_test.go::TestTable[c]": S,
        "top_test.go::TestQuits": F,
        "leaky/a_test.go::TestA": P,
        "loans/loans_test.go::TestEachDay": P,
    }
    assert report.load_errors.keys() == {"unbuilt/a_test.go", "unbuilt/b_test.go", "leaky/a_test.go"}
    assert "undefined: Absent" in report.load_errors["unbuilt/b_test.go"]
    assert "too few" in report.messages["top_test.go::TestTable[a_b]"]
    assert list(run_once(project, (GO.old_tests,))[1].cases) == ["loans/loans_test.go::TestEachDay"]


@pytest.mark.xdist_group("go")
def test_code_under_test_cannot_write_to_the_build_cache_of_later_runs(sample_project):
    test = 'package p\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestA(t *testing.T) {\n'
    test += '\tif os.Mkdir(os.Getenv("GOCACHE")+"/mark", 0o777) != nil {\n\t\tt.Fail()\n\t}\n}\n'
    project = sample_project(GO, {"a_test.go": test})

    assert run_once(project)[1].cases["a_test.go::TestA"] == P
    assert run_once(project, ("a_test.go",))[1].cases == {"a_test.go::TestA": P}
    assert list((project.repository.state.cache / "build").glob("*/*/*-d"))


@pytest.mark.xdist_group("cargo")
def test_cargo(sample_project):
    files = {
        "Cargo.toml": CARGO.files["Cargo.toml"] + '[workspace]\nmembers = ["tax-rates"]\n',
        "tax-rates/Cargo.toml": CARGO.files["Cargo.toml"].replace("loans", "tax-rates"),
        "tax-rates/src/lib.rs": "mod vat;\n/// ```\n/// assert!(true);\n/// ```\npub fn rate() {}\n",
        "tax-rates/src/vat.rs": "#[test]\n#[should_panic]\nfn panics() { panic!() }\n",
        "tax-rates/tests/loans.rs": '#[test]\nfn each_day() { println!("test fake ... ok"); panic!("too few") }\n'
        '#[test]\n#[ignore = "slow"]\nfn slow() {}\n'
        '#[test]\nfn noisy() { std::process::Command::new("echo").arg("noise").status().unwrap(); }\n',
        "tests/unbuilt.rs": "#[test]\nfn a() { loans::absent() }\n",
        "tests/unbuilt_too.rs": "fn (",
        "tests/quits.rs": "#[test]\nfn a() { std::process::exit(0) }\n#[test]\nfn b() {}\n",
    }

    run, report = run_once(sample_project(CARGO, files), command="cargo test -q --workspace -- --test-threads=1")

    assert report.cases == {
        "tests/loans.rs::each_day": P,
        "tests/quits.rs::a": F,
        "tax-rates/src/lib.rs::rate[doctest]": P,
        "tax-rates/src/vat.rs::panics": P,
        "tax-rates/tests/loans.rs::each_day": F,
        "tax-rates/tests/loans.rs::noisy": P,
        "tax-rates/tests/loans.rs::slow": S,
    }
    assert report.load_errors.keys() == {"tests/unbuilt.rs", "tests/unbuilt_too.rs", "tests/quits.rs"}
    assert "absent" in report.load_errors["tests/unbuilt.rs"]
    assert "too few" in report.messages["tax-rates/tests/loans.rs::each_day"]
    assert run.exit_code == 101


@pytest.mark.xdist_group("cargo")
def test_cargos_second_block_of_doctests_is_read_after_a_failure_in_the_first(sample_project):
    examples = "/// ```\n/// panic!();\n/// ```\npub fn a() {}\n"
    examples += "/// ```compile_fail\n/// absent();\n/// ```\npub fn b() {}\n"
    files = {"Cargo.toml": CARGO.files["Cargo.toml"].replace("2021", "2024"), CARGO.source: CARGO.fixed + examples}

    _, report = run_once(sample_project(CARGO, files), command="cargo test --doc")

    assert report.cases == {"src/lib.rs::a[doctest]": F, "src/lib.rs::b[doctest]": P}


@pytest.mark.xdist_group("cargo")
def test_a_lent_target_folder_never_stands_in_for_the_candidates_build(sample_project):
    project = sample_project(CARGO, {".gitignore": "target\nCargo.lock\n"})
    run_once(project)  # From here on, the checkout's files are older than the user's build.
    project.write({CARGO.source: CARGO.fixed.replace("25", "0")})
    subprocess.run(["cargo", "test", "--no-run", "-q"], cwd=project.root, env=project.env, check=True)

    assert run_once(project, share=("target",))[1].cases == {"tests/loans.rs::each_day": P}
