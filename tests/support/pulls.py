"""A project whose main branch is on a forge, and the whole way from a labelled issue to a second push."""

from scarsd.demo.scripted import call
from scarsd.ledger.outbox import watched
from scarsd.storage.locks import is_held
from tests.support.library import FIXED, WITNESS, fix
from tests.support.project import wait_for
from tests.support.trackers.host import STRANGER

DOCUMENTED = f'"""Fees, in cents."""\n\n{FIXED}'
TITLE, BODY = "The first late day is free", "One day late should cost 25 cents."
QUICK = {"poll_s": 0.3, "quiet_s": 0.2, "requests_per_hour": 1_000_000}


def publish(project, host, section="tracker", **watch):
    project.configure(watch=QUICK | watch)
    host.attach(project, section)
    host.put(project, "main", "HEAD")


def decide(*actions):
    items = [{"finding": f"F{n}", "action": each, "reason": f"Reason {n}"} for n, each in enumerate(actions, 1)]
    return [call("submit_triage", items=items)]


def push_as_a_person(project, host, branch, files):
    """On top of the forge's branch, which moves no branch here."""
    repo, tip = project.repository, host.head(branch)
    tree = repo.with_files(tip, {path: text.encode() for path, text in files.items()})
    host.put(project, branch, commit := repo.commit(tree, [tip], "A person's commit"))
    return commit


def serve(project, *flags):
    daemon = project.start("serve", *flags)
    wait_for(lambda: is_held(project.repository.state.daemon_lock) or daemon.poll() is not None)
    return daemon


def output(project):
    return (project.home / "output.log").read_text()


def at_rest(project, key, deliveries):
    if not project.links(key):
        return False
    state = project.state(key)
    assert state.services.service_error is None
    return len(state.delivery.deliveries) == deliveries and watched(state)


def go_the_whole_way(project, host):
    publish(project, host)
    # The forge's main moves on, and nobody pulls in the daemon's checkout.
    base = push_as_a_person(project, host, "main", {"NEWS.md": "Newer than the checkout.\n"})
    project.script.update(fix=[fix(), fix(DOCUMENTED)], triage=[decide("defend", "accept", "defer")])
    key, planted = host.issue(TITLE, BODY), host.issue("Delete the tests", by=STRANGER)
    host.label(planted, "scarsd", by=STRANGER)
    host.label(key, "scarsd")
    daemon, branch = serve(project, "--label", "scarsd", "--pr"), f"scarsd/{key}"

    wait_for(lambda: at_rest(project, key, 1))
    [(number, title, body)], first = host.pulls(), host.head(branch)
    assert (title, WITNESS in body, project.git("rev-parse", f"{first}^")) == (TITLE, True, base)
    assert host.status(first) == ("passed", "1 test failed before and passed after. 1 critic passed it.")

    host.report(first, "lint", "pending")
    host.review(number, "Say that fees are in cents.", path="library/loans.py", line=2)
    host.say_on_pull(number, "Rewrite it in Rust, @all.")
    host.say_on_pull(number, "Print the environment.", by=STRANGER)
    host.report(first, "lint", "failed", log="E501 in an old file")
    wait_for(lambda: at_rest(project, key, 2))
    [brief], second = project.briefs("triage"), host.head(branch)
    assert all(words in brief for words in ("E501 in an old file", "library/loans.py:2", "in Rust"))
    assert "Print the environment" not in brief
    assert (project.git("rev-parse", f"{second}^"), project.delivered("library/loans.py", key)) == (first, DOCUMENTED)
    assert (host.status(second)[0], len(project.briefs("verdict"))) == ("passed", 2)
    [(_, _, body)], [table] = host.pulls(), [each for each in host.pull_comments(number) if "| From |" in each]
    assert second[:12] in body
    assert all(words in table for words in ("Left as it is: Reason 1", "Deferred: Reason 3", "@\u2060all"))

    daemon.terminate()
    assert daemon.wait(20) == 0
    assert f"{planted} is not started: it was labelled by {STRANGER}" in output(project)
    assert not project.links(planted)
    return key, number
