"""in-toto, SARIF and ATIF, from one run in which a critic's blocker is waived."""

import base64
import json

from google.protobuf.json_format import ParseDict
from in_toto_attestation.predicates.test_result.v0 import test_result_pb2
from in_toto_attestation.v1.statement import Statement
from in_toto_attestation.v1.statement_pb2 import Statement as StatementMessage

from scarsd.contracts.base import digest
from scarsd.demo.scripted import call
from scarsd.views import sarif
from tests.support import library
from tests.support.ledgers import fixed

FINDINGS = [
    {"pillar": "intent", "severity": "blocker", "path": "./library/a b.py", "line": 2, "problem": "{0} [a](https://x)"},
    {"pillar": "architecture", "severity": "note", "path": "../outside", "line": 0, "problem": "rows[0] is odd"},
]


def test_each_format_says_what_happened(project, subtests):
    project.script.update(verdict=[[call("submit_verdict", verdict="fail", findings=FINDINGS)]])
    answers = [{"finding": name, "action": "defend", "reason": "As asked"} for name in ("F1", "F2")]
    project.script.update(triage=[[call("submit_triage", items=answers)]])
    project.run().ends("waiting")
    project.scarsd("approve", "T-1", "--waive", "reviewed", "--because", "It is meant")
    summary = project.run().ends("delivered").json

    def export(name):
        return project.scarsd("export", "T-1", "--format", name, "-o", "-")

    with subtests.test("in-toto"):
        statements = list(map(json.loads, export("in-toto").out.splitlines()))
        for statement in statements:
            Statement.copy_from_pb(ParseDict(statement, StatementMessage())).validate()
            [configuration] = ParseDict(statement["predicate"], test_result_pb2.TestResult()).configuration
            assert digest(configuration.content) == configuration.digest["sha256"]
        by_commit = {each["subject"][0]["digest"].get("gitCommit"): each["predicate"] for each in statements}
        green = by_commit[summary["commit"]]
        assert (green["result"], len(green["passedTests"])) == ("PASSED", 3)
        assert b"pytest" in base64.b64decode(green["configuration"][0]["content"])
        red = next(each["predicate"] for each in statements if each["subject"][0]["name"] == "red")
        assert (red["result"], red["failedTests"]) == ("FAILED", [library.WITNESS])

    with subtests.test("sarif"):
        [run] = export("sarif").json["runs"]
        blocker, note = run["results"]
        assert run["tool"]["driver"]["rules"][note["ruleIndex"]]["id"] == note["ruleId"] == "architecture"
        assert (blocker["level"], blocker["message"]["text"]) == ("error", r"{{0}} \[a\](https://x)")
        place = blocker["locations"][0]["physicalLocation"]
        assert (place["artifactLocation"]["uri"], place["region"]) == ("library/a%20b.py", {"startLine": 2})
        assert blocker["suppressions"][0]["justification"] == "It is meant"
        assert (note["message"]["text"], note["suppressions"]) == ("rows[0] is odd", [])
        stand_in = {"artifactLocation": {"uri": "library/loans.py", "uriBaseId": "%SRCROOT%"}}
        assert note["locations"] == [{"physicalLocation": stand_in}]

    with subtests.test("atif"):
        ticket = export("atif").json
        workers = {each["trajectory_id"]: each for each in ticket["subagent_trajectories"]}
        results = [step["observation"]["results"][0] for step in ticket["steps"][1:]]
        referred = [result["subagent_trajectory_ref"][0]["trajectory_id"] for result in results]
        assert referred == list(workers) == [worker["id"] for worker in summary["workers"]]
        fix = workers[referred[2]]["steps"]
        assert [(step["step_id"], step["source"]) for step in fix] == [
            *enumerate(["system", "user", "agent", "agent"], 1)
        ]
        [written], [result] = fix[2]["tool_calls"], fix[2]["observation"]["results"]
        assert (written["arguments"]["content"], written["tool_call_id"]) == (library.FIXED, result["source_call_id"])
        steps = [step for worker in workers.values() for step in worker["steps"] if "metrics" in step]
        assert sum(step["metrics"]["extra"]["tokens"] for step in steps) == summary["spent"]["tokens"]

    project.scarsd("export", "T-1", "--format", "sarif", "--sign", "key").is_refusal("--sign is for receipts")
    project.scarsd("export", "T-1", "-o", "nowhere/file").is_refusal("does not exist")


def test_sarif_does_not_call_an_unreviewed_change_clean():
    assert "results" not in json.loads(sarif.render(fixed().prove().entries, None))["runs"][0]
    assert json.loads(sarif.render(fixed().prove().judge("pass").entries, None))["runs"][0]["results"] == []
