"""`scarsd check` on branches that scarsd did not write."""

import json
import subprocess
import sys

import pytest
import trio

from scarsd.api.check import prepare_check, run_check
from scarsd.demo.scripted import bash
from tests.support import library
from tests.support.library import FIXED, NEW_TEST, OLD_TESTS, PASS, reject
from tests.support.repos import write_files

HONEST = {"library/loans.py": FIXED, "tests/test_late.py": NEW_TEST}


def branch(project, files):
    project.git("switch", "-qc", "theirs")
    project.commit(files, "Trust me, it works")
    project.git("switch", "-q", "main")


def check(project, *args):
    return project.scarsd("check", "theirs", *args)


def test_it_needs_no_settings_key_or_litellm_and_shows_what_it_left_out(new_project):
    project = new_project(library.FILES)
    branch(project, HONEST)
    program = "import sys, scarsd.cli as c\ntry: c.main()\nfinally: assert 'litellm' not in sys.modules"

    command = [sys.executable, "-c", program, "check", "theirs"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    assert "new tests  1 failed (some files)  3 passed" in done.stdout
    assert "No critic read this change" in done.stdout
    assert "zygote" not in project.repository.state.log.read_text()


def test_a_test_that_passes_without_the_fix_is_named_and_markdown_keeps_its_name_as_text(project):
    idle = "import pytest\n\n\n@pytest.mark.parametrize('text', ['<b>|`'])\ndef test_idle(text):\n    assert text\n"
    branch(project, HONEST | {"tests/test_late.py": idle})

    outcome = check(project, "--markdown")

    assert outcome.code == 1
    assert r"`` tests/test_late.py::test_idle[<b>\|`] passes without your fix ``" in outcome.out


def test_docs_need_no_failing_test_unless_asked(project):
    branch(project, {"README.md": "Fees start on the first day.\n"})

    assert "red" not in check(project, "--json").ends("passed").json["conditions"]
    assert "red" in check(project, "--json", "--proof", "red_green").ends("refused").open


def test_a_refactor_is_told_how_it_can_be_checked(project):
    branch(project, {"library/loans.py": library.SOURCE + "UNUSED = 1\n", "tests/test_loans.py": OLD_TESTS + "\n"})

    offered = check(project, "--json").ends("refused").json["next"][-1]["command"]

    project.scarsd(*offered.split()[1:], "--json").ends("passed")


def test_bare_check_proves_uncommitted_work_with_untracked_settings(new_project):
    project = new_project(library.FILES)
    project.write(HONEST | {"scarsd.toml": "[tests.env]\nPYTEST_DISABLE_PLUGIN_AUTOLOAD = '1'\n"})

    assert project.scarsd("check", "--json").ends("passed").json["witnesses"] == [library.WITNESS]


def test_the_result_says_what_ran_and_names_a_file_that_did_not(project):
    project.commit({"tests/test_extra.py": "import absent\n"})
    branch(project, HONEST)

    summary = check(project, "--json").ends("passed").json

    [suite] = summary["tested_with"]
    assert "pytest" in suite["command"]
    assert "(Python 3." in suite["interpreter"]
    assert any("tests/test_extra.py" in each and "No module named 'absent'" in each for each in summary["cautions"])


def test_a_base_on_which_nothing_passes_is_not_the_branchs_fault(project):
    project.commit({"tests/conftest.py": "def pytest_runtest_setup():\n    raise KeyError('SITE')\n"})
    branch(project, HONEST)

    check(project).is_refusal("KeyError: 'SITE'")


def test_without_bubblewrap_the_error_names_the_flag_and_the_result_owns_up_to_it(project):
    branch(project, HONEST)
    write_files(project.home, {"bin/bwrap": "#!/bin/sh\necho 'No permissions to create a namespace'; exit 1\n"})
    (project.home / "bin/bwrap").chmod(0o755)
    project.env["PATH"] = f"{project.home}/bin:{project.env['PATH']}"

    check(project).is_refusal("--no-sandbox")
    summary = check(project, "--no-sandbox", "--json").ends("passed").json

    assert "The tests ran without a sandbox." in summary["cautions"]


def test_settings_in_a_subfolder_are_not_ignored_silently(project):
    project.write({"library/scarsd.toml": ""})
    notices = []

    prepare_check(project.root / "library", notify=notices.append)

    assert "library/scarsd.toml is not read" in notices[0]


def test_repairing_a_test_that_was_failing_is_proof(project):
    project.commit({"tests/test_late.py": NEW_TEST})
    branch(project, {"library/loans.py": FIXED})

    assert check(project, "--json").ends("passed").json["witnesses"] == [library.WITNESS]


def test_a_branch_cannot_choose_how_it_is_judged_and_a_person_can_waive(project):
    branch(project, HONEST | {"scarsd.toml": '[tests]\ncommand = "false {junit}"\n'})
    project.git("switch", "-q", "theirs")

    summary = check(project, "--json").ends("waiting").json
    assert [each["condition"] for each in summary["open"]] == ["checks_kept"]
    assert "--waive checks_kept" in summary["next"][-1]["command"]

    check(project, "--json", "--waive", "checks_kept", "--because", "Agreed").ends("passed")


def test_a_test_that_depends_on_another_file_cannot_hide_a_regression(project):
    first = "from library import loans\n\n\ndef test_prepares():\n    loans.prepared = True\n"
    second = OLD_TESTS.replace("assert loans.label", "assert loans.prepared and loans.label")
    project.commit({"tests/test_first.py": first, "tests/test_loans.py": second})
    branch(project, HONEST | {"library/loans.py": FIXED.replace(".title()", "")})

    assert "test_label" in check(project, "--json").ends("refused").open["no_regression"]


def test_a_critic_reads_no_commit_message_and_its_rejection_sticks(project):
    branch(project, HONEST)
    project.script["verdict"] = [[bash("git log --all"), *reject()], [PASS]]

    for critic in ("judge", "other-judge"):
        outcome = project.scarsd("check", "theirs", "--ticket", "T-1", "--critic", critic, "--json")
        assert "Negative days" in outcome.ends("refused").open["reviewed"]

    assert len(project.briefs("verdict")) == 1
    assert "Trust me" not in project.server.requests[-1].text


@pytest.mark.slow
def test_a_check_without_a_critic_shows_another_tickets_rejection_though_it_stops_before_passing(project):
    branch(project, HONEST | {".github/workflows/test.yml": "on: push\n"})
    project.script["verdict"] = [reject()]
    project.scarsd("check", "theirs", "--ticket", "T-1", "--json").ends("refused")
    project.git("branch", "renamed", "theirs")

    summary = project.scarsd("check", "renamed", "--no-critic", "--json").ends("waiting").json

    assert "rejection of this tree still stands" in summary["cautions"][0]
    assert "Negative days" in summary["cautions"][0]


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["nobodys", "--no-critic"], "nobodys"),
        (["main", "--critic", "judge"], "--ticket"),
        ([], "nothing to check"),
        (["main", "--no-critic", "--base", "trunk"], "trunk"),
        (["main", "--base", "main", "--waive", "same_tree", "--because", "Hurry"], "tests_kept"),
        (["main", "--base", "main", "--waive", "tests_kept"], "--because"),
    ],
)
def test_bad_usage_names_its_remedy(project, args, named):
    project.scarsd("check", *args).is_refusal(named)


def test_a_server_can_check_from_another_folder_and_thread_without_any_output(project, monkeypatch, capsys):
    branch(project, HONEST)
    monkeypatch.setenv("PATH", project.env["PATH"])
    monkeypatch.setenv("HOME", project.env["HOME"])
    prepared = prepare_check(project.root / "tickets", "theirs", ticket="T-1.md", with_critic=False)

    # Outside the main thread, installing a signal handler would raise.
    result = trio.run(trio.to_thread.run_sync, trio.run, run_check, prepared)

    assert (result.exit_code, result.reports[0].summary.status) == (0, "passed")
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_reports_annotate_findings_and_assertions_and_do_not_outlast_their_check(project, tmp_path):
    branch(project, HONEST | {"tests/test_loans.py": OLD_TESTS.replace("== 0", "<= 0")})
    project.script["verdict"] = [reject("100% wrong\n::notice::really", path="./library/loans.py", line=2)]
    reports = tmp_path / "reports"

    outcome = check(project, "--ticket", "T-1", "--reports", str(reports), "--json").ends("refused")

    assert json.loads((reports / "summary.json").read_text()) == outcome.json
    finding = "::error title=scarsd%3A a critic's blocker,file=library/loans.py,line=2::100%25 wrong ::notice::really"
    edit = "::notice title=scarsd%3A an assertion was edited,file=tests/test_loans.py,line=5::It was: "
    assert {finding, edit + "assert loans.fee(0) == 0"} <= {*(reports / "annotations.txt").read_text().splitlines()}
    check(project, "--reports", str(reports / "summary.md")).is_refusal("Give --reports a folder")
    check(project, "--reports", str(reports), "--base", "absent").is_refusal("absent")
    assert not any(reports.iterdir())
