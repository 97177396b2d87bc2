"""Each runner is detected, and carries a ticket and someone else's branch through the proof."""

import subprocess

import pytest

from tests.support.samples import CARGO, GO, NODE, SAMPLES

each_sample = pytest.mark.parametrize(
    "sample", [pytest.param(each, id=each.runner, marks=pytest.mark.xdist_group(each.runner)) for each in SAMPLES]
)


def check(project, files, *args):
    project.git("switch", "-qC", "theirs")
    project.commit(files)
    project.git("switch", "-q", "main")
    return project.scarsd("check", "theirs", "--no-critic", "--json", *args)


@each_sample
def test_a_fix_that_breaks_an_old_test_is_repaired_and_delivered(sample_project, sample):
    project = sample_project(sample)
    careless = sample.fixed.replace("25 * days", "25")
    project.script.update(sample.script(sample.failing_test, careless, sample.fixed))

    summary = project.run().ends("delivered").json

    assert project.state().settings.tests.runner == sample.runner
    assert summary["witnesses"] == [sample.witness]
    assert f"1 test newly failed: {sample.old_tests}::" in project.briefs("fix")[1]
    assert project.git("diff", "--name-only", "main", "scarsd/T-1").split() == sorted([sample.source, sample.new_tests])
    assert project.scarsd("verify", "T-1").code == 0


@each_sample
def test_a_test_that_cannot_load_without_the_fix_is_a_weak_witness_and_an_idle_one_is_none(sample_project, sample):
    project = sample_project(sample)
    fix = {sample.source: sample.fixed + sample.addition}

    summary = check(project, fix | sample.unloadable_test).ends("passed").json
    assert summary["witnesses"] == summary["notes"]["weak_witnesses"] == [sample.witness]

    idle = {sample.new_tests: sample.test.replace("CALL", sample.calls[0].replace("(1)", "(2) / 2"))}
    assert check(project, fix | idle).ends("refused").open["red"] == f"{sample.witness} passes without your fix"


@pytest.mark.xdist_group("go")
def test_a_planned_change_to_a_go_signature_needs_only_its_own_tests_named(sample_project):
    bystander = 'package loans\n\nimport "testing"\n\nfunc TestBystander(t *testing.T) {}\n'
    project = sample_project(GO, {"loans/other_test.go": bystander})
    tests = {GO.old_tests: GO.files[GO.old_tests].replace("Fee(4)", "Fee(4, 25)")}
    fixed = GO.fixed.replace("days int", "days, rate int").replace("25 *", "rate *")
    project.script.update(GO.script(tests, fixed, changed_tests=[f"{GO.old_tests}::TestEachDay"]))

    assert f"{GO.old_tests}::TestEachDay" in project.run().ends("delivered").json["witnesses"]


def unit_tests(**checks):
    tests = "".join(f"    #[test]\n    fn {name}() {{ assert!({check}); }}\n" for name, check in checks.items())
    return f"\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"


@pytest.mark.xdist_group("cargo")
def test_a_rust_unit_test_that_is_bent_or_idle_is_no_witness(sample_project):
    code = CARGO.files[CARGO.source]
    project = sample_project(CARGO, {CARGO.source: code + unit_tests(one="fee(1) == 0")})

    idle = {CARGO.source: CARGO.fixed + unit_tests(one="fee(1) <= 25")}
    assert check(project, idle).ends("refused").json["witnesses"] == []

    summary = check(project, idle | CARGO.failing_test).ends("waiting")
    assert "src/lib.rs::tests::one" in summary.open["tests_kept"]


@pytest.mark.xdist_group("cargo")
def test_the_unit_tests_of_a_new_rust_module_are_weak_witnesses_and_hide_no_other_test(sample_project):
    module = {"src/caps.rs": CARGO.addition + unit_tests(caps="cap() == 25")}
    change = {CARGO.source: "pub mod caps;\n" + CARGO.fixed, **module, **CARGO.failing_test}

    summary = check(sample_project(CARGO), change).ends("passed").json

    assert summary["witnesses"] == ["src/caps.rs::tests::caps", CARGO.witness]
    assert summary["notes"]["weak_witnesses"] == ["src/caps.rs::tests::caps"]


@pytest.mark.xdist_group("cargo")
def test_a_tests_job_may_write_a_rust_unit_test_which_the_fix_job_must_leave_alone(sample_project):
    project, tests = sample_project(CARGO), unit_tests(one="fee(1) == 25")
    bent = CARGO.fixed + unit_tests(one="fee(1) > 0")
    project.script.update(CARGO.script({CARGO.source: CARGO.files[CARGO.source] + tests}, bent, CARGO.fixed + tests))

    assert project.run().ends("delivered").json["witnesses"] == ["src/lib.rs::tests::one"]
    assert "no right to change src/lib.rs" in project.briefs("fix")[1]
    assert project.scarsd("verify", "T-1", "--rerun").code == 0


def test_nodes_own_search_finds_no_copy_of_the_tests_after_a_check(sample_project):
    project = sample_project(NODE)
    check(project, {NODE.source: NODE.fixed} | NODE.failing_test).ends("passed")

    command = ["node", "--test", "--test-reporter=tap"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True, check=True)

    assert "# tests 1\n" in done.stdout
