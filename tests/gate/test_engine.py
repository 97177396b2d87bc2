from decimal import Decimal
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scarsd.gate.conditions import EvidenceSet, Not, Predicate, Quorum, all_of, any_of
from scarsd.gate.evidence import Digest, Evidence, Insufficient, Integrity, Missing, ObservedAbsent, Policy, Present
from scarsd.gate.stages import Progress, progress
from scarsd.gate.truth import Truth

T, U, F = Truth.TRUE, Truth.UNKNOWN, Truth.FALSE
LEAF = {truth: Predicate(truth.value, "==", True) for truth in Truth}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def seen(value, key="n", **facts):
    return Evidence(key, value, **{"subject": "tree", "at": 100, **facts})


def evidence_set(*evidence):
    return EvidenceSet(evidence, "tree", now=100)


def truth(requirement):
    return evidence_set(seen(True, "true"), seen(False, "false")).judge(requirement).truth


@pytest.mark.parametrize(("a", "b"), list(product(Truth, repeat=2)))
def test_all_any_and_not_are_strong_kleene(a, b):
    rank = [F, U, T].index
    assert truth(all_of(LEAF[a], LEAF[b])) is min(a, b, key=rank)
    assert truth(any_of(LEAF[a], LEAF[b])) is max(a, b, key=rank)
    assert truth(Not(LEAF[a])) is {T: F, U: U, F: T}[a]


@pytest.mark.parametrize(("members", "expected"), [((T, T, F), T), ((T, U, F), U), ((U, U, F), U), ((U, F, F), F)])
def test_a_quorum_is_unknown_while_it_can_go_either_way(members, expected):
    assert truth(Quorum(2, tuple(LEAF[member] for member in members))) is expected


@pytest.mark.parametrize(("needed", "size"), [(0, 0), (1, 0), (0, 2), (3, 2)])
def test_an_empty_group_or_an_impossible_quorum_is_refused(needed, size):
    with pytest.raises(ValueError, match=r"group|quorum"):
        Quorum(needed, (LEAF[T],) * size)


@pytest.mark.parametrize(("comparator", "value"), [("<", "a"), (">=", True), ("==", 0.5), ("==", Decimal("NaN"))])
def test_a_predicate_outside_the_domains_is_refused(comparator, value):
    with pytest.raises(ValueError, match="integer"):
        Predicate("n", comparator, value)


@pytest.mark.parametrize(
    ("expected", "value"),
    [(1, True), (True, 1), (1, Decimal(1)), (1, 1.0), (1, "1"), (Digest("a"), "a"), (Decimal(1), Decimal("NaN"))],
)
def test_no_value_is_coerced(expected, value):
    assert evidence_set(seen(value)).judge(Predicate("n", "==", expected)).truth is U


@pytest.mark.parametrize(
    ("weakness", "lenient"),
    [
        ({"arrival": "submitted"}, {"submitted": True}),
        ({"subject": "other"}, {"any_subject": True}),
        ({"at": 0}, {"max_age_s": 100}),
        ({"integrity": Integrity.ASSERTED}, {"integrity": Integrity.ASSERTED}),
        ({"independent": False}, {"independent": False}),
    ],
)
def test_a_policy_weighs_each_fact_by_itself(weakness, lenient):
    weak = evidence_set(seen(1, **weakness))
    assert isinstance(weak.resolve(Predicate("n", "==", 1, Policy(max_age_s=10))), Insufficient)
    assert isinstance(weak.resolve(Predicate("n", "==", 1, Policy(**{"max_age_s": 10, **lenient}))), Present)


def test_absence_takes_a_complete_observation():
    none = Predicate("n", "==", 0)
    assert isinstance(evidence_set().resolve(none), Missing)
    assert isinstance(evidence_set(seen(0, complete=False)).resolve(none), Insufficient)
    assert isinstance(evidence_set(seen(0, complete=False), seen(0)).resolve(none), ObservedAbsent)


def test_an_incomplete_boolean_decides_nothing():
    assert evidence_set(seen(True, complete=False)).judge(Predicate("n", "!=", False)).truth is U


COMPARATORS = ["==", "!=", "<", "<=", ">", ">="]


@pytest.mark.parametrize("comparator", COMPARATORS)
def test_an_incomplete_count_decides_only_what_every_higher_count_would(comparator):
    predicate = Predicate("n", comparator, 2)
    for bound in range(5):
        answers = {Truth.of(predicate.accepts(count)) for count in range(bound, 9)}
        assert evidence_set(seen(bound, complete=False)).judge(predicate).truth is (
            answers.pop() if len(answers) == 1 else U
        )


def test_the_obstacles_of_a_false_group_are_its_false_leaves():
    judgement = evidence_set(seen(False, "false")).judge(all_of(LEAF[U], LEAF[F]))
    assert [leaf.requirement for leaf in judgement.obstacles()] == [LEAF[F]]


keys, counts = st.sampled_from("ab"), st.integers(0, 2)
requirements = st.recursive(
    st.builds(Predicate, keys, st.sampled_from(COMPARATORS), counts),
    lambda inner: (
        st.builds(Not, inner)
        | st.builds(
            lambda k, members: Quorum(min(k, len(members)), tuple(members)),
            st.integers(1, 3),
            st.lists(inner, min_size=1, max_size=3),
        )
    ),
    max_leaves=6,
)
evidence = st.builds(seen, counts, keys, complete=st.booleans(), subject=st.sampled_from(["tree", "other"]))


@seeded
@given(requirements, st.lists(evidence, max_size=8))
def test_more_evidence_never_flips_a_decided_requirement(requirement, observed):
    truths = [evidence_set(*observed[:size]).judge(requirement).truth for size in range(len(observed) + 1)]
    assert truths == [U] * truths.count(U) + [truths[-1]] * (len(truths) - truths.count(U))


GRAPH = {"a": (), "b": ("a",), "c": ("a",), "d": ("b", "c")}


def test_a_stage_waits_for_all_that_it_comes_after():
    stands = progress(GRAPH, begun="b", satisfied="ad")
    assert list(stands.values()) == ["completed", "open", "ready", "not ready"]


@seeded
@given(*[st.sets(st.sampled_from("abcd"))] * 4)
def test_stages_only_move_forward(begun, satisfied, more_begun, more_satisfied):
    before, after = progress(GRAPH, begun, satisfied), progress(GRAPH, begun | more_begun, satisfied | more_satisfied)
    rank = list(Progress).index
    assert all(rank(before[name]) <= rank(after[name]) for name in GRAPH)
