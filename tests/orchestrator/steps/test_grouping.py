import pytest

from scarsd.orchestrator.steps.grouping import grouped


def labels(tests, messages=None):
    return [str(group) for group in grouped(tests, lambda test: (messages or {}).get(test, ""))]


@pytest.mark.parametrize(
    ("function", "case"),
    [
        ("tests/test_cart.py::Cart::test_adds", "[{}-a b::c[0]]"),
        ("cart/cart_test.go::TestAdds", "[case_{}/nested]"),
        ("cart::TestAdds", "/case_{}"),
        ("src/cart.rs::tests::adds", "::case_{}_empty"),
        ("src/cart.rs::tests::adds", "::_{}_expects"),
        ("src/CartTest.java::adds", "(int, int)[{}]"),
        ("CartTests.cs::Adds", "(count: {})"),
        ("tests/CartTest.php::testAdds", " with data set #{}"),
    ],
)
def test_the_cases_of_a_function_are_counted(function, case):
    tests = [function + case.format(number) for number in range(3)]
    assert set(labels([*tests, f"{function}2"])) == {f"{function} (3 cases)", f"{function}2"}


def test_the_test_that_holds_subtests_is_not_a_case():
    assert labels(["a_test.go::TestA", "a_test.go::TestA[x]", "a_test.go::TestA[y]"]) == ["a_test.go::TestA (2 cases)"]
    assert labels(["a.test.js::adds", "a.test.js::adds > one"]) == ["a.test.js::adds > one"]


def test_sentences_that_fail_on_the_same_line_are_one_function():
    lines = {"prices apples": 4, "prices pears": 4, "prices nothing": 9}
    messages = {f"t/a.test.js::cart > {name}": f"at file:///t/a.test.js:{line}:5" for name, line in lines.items()}
    assert labels(messages, messages) == [
        "t/a.test.js::cart > prices apples (and 1 more case)",
        "t/a.test.js::cart > prices nothing",
    ]


def test_without_a_traceback_sentences_are_grouped_if_only_values_differ():
    tests = ["a.test.ts::adds 1 to 'a'", "a.test.ts::adds -2.5 to 'b'", "a.test.ts::removes 1", "b.test.ts::removes 2"]
    assert labels(tests) == ["a.test.ts::adds -2.5 to 'b' (and 1 more case)", *tests[2:]]


def test_a_sentence_that_begins_another_is_kept():
    tests = ["a.test.js::GET /users", "a.test.js::GET /users/me"]
    assert labels(tests) == tests


def test_files_that_did_not_load_stay_apart():
    assert labels(["t/test_1.py", "t/test_2.py", "t"]) == ["t", "t/test_1.py", "t/test_2.py"]


def test_a_case_that_fails_elsewhere_in_the_function_is_shown_too():
    messages = {f"test_a.py::test_b[{case}]": f"test_a.py:{line}: Error" for case, line in enumerate([7, 7, 8])}
    (group,) = grouped(messages, messages.get)
    assert group.examples == ["test_a.py::test_b[0]", "test_a.py::test_b[2]"]
