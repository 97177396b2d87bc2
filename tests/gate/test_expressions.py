from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scarsd.gate.conditions import Predicate
from scarsd.gate.evidence import Policy
from scarsd.gate.expressions import parse, spell
from scarsd.gate.values import read_literals, value_of


def read(text):
    return parse(text, Policy(), lambda name: Predicate(name, "==", True, name=name))


@pytest.mark.parametrize(
    "text",
    [
        "cov.totals.percent >= 90.0",
        'ALL(a, NOT(ci.state == "red, \\"very\\""), ANY(b, no-todo.count != -1))',
        "QUORUM(2, a, b, ci.passed == false)",
    ],
)
def test_a_requirement_reads_back_as_it_was_written(text):
    assert spell(read(text)) == text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "it ends"),
        ("ALL()", "at least one"),
        ("QUORUM(3, a, b)", "between 1 and 2"),
        ("QUORUM(0, a)", "between 1 and 1"),
        ("QUORUM(a, b)", "how many"),
        ("NOT(a, b)", "one requirement"),
        ("all(a, b)", "The groups are"),
        ("a and b", "left over"),
        ("ANY(a b)", "comma"),
        ("ANY(a", "closing bracket"),
        ("ci.passed", "a comparison"),
        ("ci.count = 0", "Compare it with"),
        ("ci.state == green", "double quotes"),
        ("ci.passed > true", "needs an integer or a decimal"),
        ("coverage >= 90.0", "no key"),
        ("NOT(" * 500, "nested"),
    ],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["ALL", "NOT", "QUORUM", "(", ")", ",", "a", "a.b", "==", "<", "1", "1.5", '"', "x"])))
def test_whatever_is_accepted_means_the_same_when_spelled_out(tokens):
    try:
        requirement = read(" ".join(tokens))
    except ValueError:
        return
    assert requirement.name or read(spell(requirement)) == requirement


def test_json_keeps_each_numbers_type_and_every_digit():
    report = b'{"a": 90, "b": 90.0, "c": 89.99999999999999999, "d": "90", "e": true, "f": 1e0}'
    values = [value_of(literal) for literal in read_literals(report, "abcdef").values()]
    assert [type(value) for value in values] == [int, Decimal, Decimal, str, bool, Decimal]
    assert values[2] < values[1]


def test_a_path_reaches_into_lists_and_through_keys_with_dots():
    report = b'{"files": {"src/a.py": {"missed": 3}}, "found": [{"level": "high"}], "none": []}'
    wanted = {"files.src/a.py.missed": "3", "found.0.level": '"high"', "found.length": "1", "none.length": "0"}
    assert read_literals(report, wanted) == wanted


def test_what_is_absent_or_in_no_domain_has_no_value():
    report = b'{"null": null, "nan": NaN, "huge": 1e99999999999999999999, "list": [], "n": 1}'
    assert read_literals(report, ["null", "nan", "huge", "list", "n.deeper", "other", "other.length"]) == {}
    assert read_literals(b"[" * 100_000, ["a"]) is read_literals(b"\xff{", ["a"]) is None
