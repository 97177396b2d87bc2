from textwrap import indent

import pytest

from scarsd.workspace.assertions import ChangedTests
from scarsd.workspace.diff.rust import RustFile

# For each language: a file around one test's body, and two assertions.
GO_CAP = 'if got := Cap(80); got != 50 {\n t.Errorf("got %d", got)\n}'
LANGUAGES = {
    "test_a.py": ("def test_a():\n%s\n", "assert fee(1) == 2", "assert cap(80) == 50"),
    "a.test.js": ("describe('g', () => { it('a', () => {\n%s\n}) })", "assert.equal(fee(1), 2)", "t.is(cap(80), 50)"),
    "a.test.ts": (
        "test('a', async () => {\n%s\n})",
        "expect(fee(1)).toBe(2)",
        "await expect(cap(80)).resolves.toBe(50)",
    ),
    "a_test.go": ("package a\nfunc TestA(t *testing.T) {\n%s\n}\n", "require.Equal(t, 2, Fee(1))", GO_CAP),
    "a.rs": ("mod tests {\n#[test]\nfn a() {\n%s\n}\n}", "assert!(fee(1) == 2);", "assert_eq!(cap(80), 50);"),
}


def changes(path, body, rest=""):
    """Compare a test of two assertions with one whose second is `body`, in which CAP stands for the old second."""
    frame, fee, cap = LANGUAGES[path]
    old, new = (frame % indent(f"{fee}\n{each}", "    ") for each in (cap, body.replace("CAP", cap)))
    tests = ChangedTests({path: old}, {path: new + rest.replace("CAP", cap)})
    return ["edited" if each.new else "lost" for each in tests.assertions]


@pytest.mark.parametrize("path", LANGUAGES)
def test_in_each_language(path):
    assert changes(path, "CAP") == []
    assert changes(path, "") == ["lost"]
    assert changes(path, "return;\nCAP") == ["lost"]
    assert changes(path, LANGUAGES[path][2].replace("50", "51")) == ["edited"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("test_a.py", "# CAP"),
        ("test_a.py", "True or self.assertEqual(cap(80), 50)"),
        ("test_a.py", "lambda: self.assertEqual(cap(80), 50)"),
        ("test_a.py", "try:\n    CAP\nfinally:\n    return"),
        ("a.test.js", "false && CAP"),
        ("a.test.js", ";() => CAP"),
        ("test_a.py", "cap(80) == 50"),
        ("test_a.py", "assert True"),
        ("test_a.py", "CAP or True"),
        ("test_a.py", "assert (cap(80) == 50, 'why')"),
        ("test_a.py", "self.assertEqual(1, 1)"),
        ("test_a.py", "if False:\n    CAP"),
        ("test_a.py", "if True:\n    return\nCAP"),
        ("test_a.py", "if True:\n    pass\nelse:\n    CAP"),
        ("test_a.py", "for _ in []:\n    CAP"),
        ("test_a.py", "try:\n    CAP\nexcept AssertionError:\n    pass"),
        ("test_a.py", "try:\n    CAP\nexcept Exception as error:\n    print('unexpected failure', error)"),
        ("test_a.py", "with contextlib.suppress(Exception):\n    CAP"),
        ("test_a.py", "def later():\n    CAP"),
        ("a.test.js", "try { CAP } catch {}"),
        ("a.test.js", "const later = () => { CAP }"),
        ("a.test.ts", "expect(cap(80))"),
        ("a.test.ts", "expect(cap(80)).toBe"),
        ("a.test.ts", "expect(true).toBe(true)"),
        ("a_test.go", GO_CAP.replace("Errorf", "Logf")),
        ("a_test.go", GO_CAP.replace("got != 50", "false && got != 50")),
        ("a.rs", "if false { CAP }"),
    ],
)
def test_an_assertion_that_cannot_run_or_cannot_fail_is_lost(path, body):
    assert changes(path, body) == ["lost"]


@pytest.mark.parametrize(
    ("body", "rest", "expected"),
    [
        ("", "def test_b():\n    CAP", []),
        ("", "def unused():\n    CAP", ["lost"]),
        ("", "def test_b():\n    assert cap(10) == 10", ["lost"]),
        ("CAP", "def test_a():\n    CAP", ["lost"]),
        ("capped()", "def capped():\n    CAP", []),
        ("capped(80, 50)", "def capped(a, b):\n    assert cap(a) == b", ["edited"]),
        ("capped(80, 50)", "def capped(a, b):\n    pass", ["lost"]),
        ("", "@parametrize('a, b', [(80, 50)])\ndef test_b(a, b):\n    assert cap(a) == b", ["edited"]),
        ("", "@parametrize('a, b', [(10, 10)])\ndef test_b(a, b):\n    assert cap(a) == b", ["lost"]),
        ("assert (\n    cap(80)  # Why.\n    == 50\n), 'capped'", "", []),
        ("try:\n    CAP\nexcept Exception:\n    log()\n    raise", "", []),
        ("try:\n    CAP\nfinally:\n    close()", "", []),
        ("if slow:\n    CAP", "", ["edited"]),
        ("if slow:\n    return\nCAP", "", ["edited"]),
        ("if slow:\n    pytest.skip()\nCAP", "", []),
        ("CAP" + " + 0" * 1500, "", ["edited"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_assertion_may_move_or_change_its_form(body, rest, expected):
    assert changes("test_a.py", body, rest) == expected


def test_a_gutted_helper_is_one_finding():
    callers = "def test_a():\n    same(1)\ndef test_b():\n    same(2)\n"
    old, new = ({"t.py": f"def same(x):\n    {body}\n{callers}"} for body in ("assert f(x)", "f(x)"))
    assert [(each.test, each.new) for each in ChangedTests(old, new).assertions] == [("same", None)]


def test_a_rust_macro_is_a_helper():
    old = "macro_rules! near { ($a:expr) => { assert!($a < 1); }; }\n#[test]\nfn a() { near!(f()); }"
    for cut, test in (("assert!($a < 1);", "near"), ("near!(f());", "a")):
        (change,) = ChangedTests({"a.rs": old}, {"a.rs": old.replace(cut, "")}).assertions
        assert (change.test, change.new) == (test, None)


def test_a_message_may_be_checked_by_raises_itself():
    old = "def test_a():\n    with raises(E) as caught:\n        f()\n    assert str(caught.value) == WHY\n"
    new = "def test_a():\n    with raises(E, match=WHY):\n        f()\n"
    assert [bool(each.new) for each in ChangedTests({"t.py": old}, {"t.py": new}).assertions] == [True, True]


def test_a_long_assertion_is_shown_where_it_changed():
    old, new = ({"t.py": f"def test_a():\n    assert f() == [{'0, ' * 200}{last}]"} for last in (7, 8))
    (change,) = ChangedTests(old, new).assertions
    assert (change.old[-2:], change.new[-2:]) == ("7]", "8]")


def test_of_a_rust_source_file_only_the_tests_count():
    source = "fn f() {\n    assert!(g());\n}\n#[cfg(test)]\nmod tests {\n#[test]\nfn a() { assert!(g()); }\n}\n"
    old, new = (RustFile.parse("a.rs", text.encode()) for text in (source, source.replace("assert!", "")))
    (change,) = ChangedTests({"a.rs": old.tests_in_place}, {"a.rs": new.tests_in_place}).assertions
    assert (change.name, change.line) == ("a.rs::tests::a", 7)


@pytest.mark.parametrize(
    ("before", "after", "has_shrunk"),
    [
        ("import a", "import b", False),
        ("# Why.", "", False),
        ("2)\n", "2)", False),
        ("= 1", "= 3", True),
        ("2)", "", True),
    ],
)
def test_a_file_has_shrunk_if_it_lost_more_than_imports_and_comments(before, after, has_shrunk):
    old = "import a\ndef test_a():\n    x = 1  # Why.\n    assert f(x, 2)\n"
    assert ChangedTests({"t.py": old}, {"t.py": old.replace(before, after)}).has_shrunk("t.py") is has_shrunk
