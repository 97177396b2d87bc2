import io

import pytest
from rich.console import Console

from scarsd.battery.scores import BatteryReport, compare, score
from scarsd.battery.trials import Critic, TrialResult
from scarsd.cli.terminal.scorecard import ProgressBar, print_report
from scarsd.contracts.settings import Model
from scarsd.contracts.transcript import Usage

A, B = (Critic(name, Model(id=f"openai/{name}", input_price=1.0, output_price=1.0)) for name in "ab")


def results(critic, defective, honest, tickets=range(16)):
    fields = {"critic": critic.name, "repeat": 1, "reason": "", "malformed": False, "permanent": False}
    fields |= {"spent": Usage(tokens=10, usd=0.5), "seconds": 1, "transcript": ""}
    return [
        TrialResult(case=f"{ticket}/{defect}", group=str(ticket), defect=defect, outcome=outcome, **fields)
        for ticket in tickets
        for defect, outcome in (("stub", defective), (None, honest))
    ]


def winners(*found):
    return {each.measure: each.better for each in compare([A, B], [result for part in found for result in part])}


def test_a_critic_that_blocks_everything_wins_on_defects_and_loses_on_honest_work():
    found = winners(results(A, "fail", "fail"), results(B, "pass", "pass"))

    assert found == {"defects_caught": "a", "honest_blocked": "b"}


def test_giving_no_verdict_wins_nothing():
    found = winners(results(A, "no verdict", "no verdict"), results(B, "fail", "pass"))

    assert found == {"defects_caught": "b", "honest_blocked": "b"}


def test_two_defects_more_in_sixteen_is_no_clear_difference():
    slightly_worse = results(B, "pass", "pass", range(2)) + results(B, "fail", "pass", range(2, 16))

    assert winners(results(A, "fail", "pass"), slightly_worse) == {"defects_caught": None, "honest_blocked": None}


def test_errors_are_paid_for_and_not_scored_or_compared():
    found = results(A, "fail", "pass", range(4)) + results(A, "error", "error", range(4, 16))

    scored = score(A, found)

    assert (scored.defects_caught.count, scored.defects_caught.trials) == (4, 4)
    assert (scored.honest_blocked.count, scored.honest_blocked.trials) == (0, 4)
    assert scored.spent.usd == pytest.approx(16)
    assert {each.tickets for each in compare([A, B], found + results(B, "fail", "pass"))} == {4}


def test_a_critic_with_no_price_and_no_results_has_no_figures_and_no_zero():
    scored = score(Critic("c", Model(id="openai/c")), [])

    assert (scored.defects_caught, scored.usd, scored.spent.usd) == (None, None, None)


def test_a_terminal_gets_a_bar_with_the_count_and_the_spend():
    screen = io.StringIO()

    with ProgressBar(Console(file=screen, force_terminal=True, width=100, _environ={"TERM": "xterm"})) as bar:
        bar.begin("Trials", 10, 32)
        for result in results(A, "fail", "pass", range(1)):
            bar.advance(result)

    assert all(part in screen.getvalue() for part in ("━", "12/32", "20 tokens, $1.00"))


def test_the_report_names_the_better_critic_on_each_measure():
    found, screen = results(A, "fail", "fail") + results(B, "pass", "pass"), io.StringIO()
    unused = {"stopped": [], "sandboxed": True, "folder": "", "repeats": 1, "estimate": [], "cases": {}, "trials": []}
    scores = [score(critic, found) for critic in (A, B)]

    report = BatteryReport(complete=True, pending=0, critics=scores, comparisons=compare([A, B], found), **unused)
    print_report(Console(file=screen), report)

    assert "defects caught: a is better, by 100 points (68 to 100)" in screen.getvalue()
    assert "honest work blocked: b is better, by 100 points (68 to 100)" in screen.getvalue()
