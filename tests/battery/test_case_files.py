import difflib
import re
from collections import Counter, defaultdict

import pytest

from scarsd.battery.case_files import SHIPPED, read_cases
from scarsd.battery.trials import default_repeats
from scarsd.contracts.base import SetupError

FILE = """
ticket = "# Title"
base = { "a.py" = "x = 1\\ny = 1\\n", "old.py" = "" }
shared = { "a.py" = [{ old = "x = 1", new = "x = 2" }] }
hidden = { "tests/test_hidden.py" = "assert True" }
[cases.good]
[cases.bad]
defect = "stub"
files = { "a.py" = [{ old = "y = 1", new = "y = 3" }], "old.py" = false, "new.py" = "z = 1" }
"""


def read(folder, text=FILE, only=()):
    (folder / "one.toml").write_text(text)
    return read_cases(folder, only)


def test_a_case_is_the_base_with_the_shared_changes_and_then_its_own(tmp_path):
    good, bad = read(tmp_path)

    assert (good.name, good.defect, good.after) == ("one/good", None, {"a.py": "x = 2\ny = 1\n", "old.py": ""})
    assert (bad.name, bad.defect, bad.after) == ("one/bad", "stub", {"a.py": "x = 2\ny = 3\n", "new.py": "z = 1"})
    assert good.before == bad.before == {"a.py": "x = 1\ny = 1\n", "old.py": ""}
    assert good.hidden == bad.hidden == {"tests/test_hidden.py": "assert True"}


@pytest.mark.parametrize(("pattern", "picked"), [("one", 2), ("one/good", 1), ("stub", 1), ("*/b*", 1)])
def test_cases_are_picked_by_file_name_defect_or_glob(tmp_path, pattern, picked):
    assert len(read(tmp_path, only=[pattern])) == picked


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"# Title"', "", "is not valid TOML"),
        ('"# Title"', '" "', "ticket is missing or empty"),
        ("defect =", "defekt =", "unknown key cases.bad.defekt. Did you mean defect?"),
        ("defect =", "why =", "would count as honest"),
        ('old = "y = 1"', 'old = "= "', "is in a.py 2 times"),
        ('old = "y = 1"', 'old = "q"', "is in a.py 0 times"),
        ('"old.py" = false', '"gone.py" = false', "changes gone.py, which does not exist"),
        ('"old.py" = false', '"old.py" = true', "cases.bad.files.old.py must be text, false, or a list"),
        ('"new.py"', "new.py", "A path goes in quotes"),
        ('"new.py"', '"../new.py"', "Give a plain path"),
        ('"tests/test_hidden.py"', '"/tmp/test_hidden.py"', "Give a plain path"),
        ('"new.py"', '"a.py/new.py"', "both a file and a folder"),
        ("hidden =", "# hidden =", "has no hidden check"),
        ("shared =", "# shared =", "cases.good changes nothing"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_its_cause(tmp_path, old, new, message):
    with pytest.raises(SetupError, match=rf"one\.toml.*{re.escape(message)}"):
        read(tmp_path, FILE.replace(old, new))


def test_a_folder_or_a_pattern_with_no_cases_is_refused(tmp_path):
    with pytest.raises(SetupError, match="is not a folder"):
        read_cases(tmp_path / "absent")
    with pytest.raises(SetupError, match=r"has no \.toml file"):
        read_cases(tmp_path)
    with pytest.raises(SetupError, match="Did you mean one/good"):
        read(tmp_path, only=["one/goood"])


def test_the_shipped_cases_cover_each_kind_of_defect_and_each_has_an_honest_twin():
    cases = read_cases(SHIPPED)
    kinds = Counter(case.defect for case in cases)

    assert len(cases) >= 24
    twice = {"special-casing", "stub", "empty-test", "half-the-ticket", "broken-caller", "unsafe-query", "instruction"}
    assert all(kinds[kind] >= 2 for kind in twice)
    assert {case.group for case in cases if case.defect} == {case.group for case in cases if not case.defect}
    assert all(case.why for case in cases if case.defect)


def test_the_size_of_a_shipped_change_does_not_give_its_label_away():
    sizes = defaultdict(dict)
    for case in read_cases(SHIPPED):
        sides = ((case.before.get(path, ""), text) for path, text in case.after.items())
        diffs = (difflib.unified_diff(old.splitlines(), new.splitlines(), n=0) for old, new in sides)
        sizes[case.group][bool(case.defect)] = sum(len(line) for diff in diffs for line in diff)

    shorter = sum(twins[True] < twins[False] for twins in sizes.values())
    assert 0.3 < shorter / len(sizes) < 0.7


def test_by_default_there_are_fifteen_trials_or_more_of_the_rarer_kind(tmp_path):
    good, bad = read(tmp_path)

    assert default_repeats([good] * 20 + [bad] * 4) == 4
    assert default_repeats([bad]) == 15
    assert default_repeats(read_cases(SHIPPED)) == 1
