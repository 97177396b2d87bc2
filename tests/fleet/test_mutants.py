"""Mutants run on the nodes, like any other test run."""


def test_a_survivor_is_found_on_a_node_and_holds_a_pinned_check(switch, join):
    switch.configure(mutants={"limit": 10})
    switch.commit({"dial": "1\n"})
    cluster = join()
    cluster.add_node("only", cluster.env)
    switch.git("switch", "-qc", "theirs")
    switch.commit({"switch": "on\n", "dial": "2\n", "tests/on.sh": "grep -q on switch\n"})
    switch.git("switch", "-q", "main")

    outcome = switch.scarsd("check", "theirs", "--pinned", "--json").ends("waiting")

    trials = switch.state(outcome.json["ticket"]).change.mutated.trials
    assert {trial.mutant.path: trial.outcome for trial in trials} == {"dial": "survived", "switch": "rejected"}
    assert {run.node for trial in trials for run in trial.runs} == {"only"}
    assert switch.scarsd("verify", outcome.json["ticket"]).code == 0
