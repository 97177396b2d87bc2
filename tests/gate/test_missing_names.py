import pytest

from scarsd.gate.missing_names import wants_a_name


def pytests(error, place="tests/test_a.py"):
    return f"def test_a():\n>       use()\nE       {error}\n\n{place}:2: {error.partition(':')[0]}"


def unittests(error, place):
    return f'Traceback (most recent call last):\n  File "/r/{place}", line 2, in f\n    use()\n{error}'


@pytest.mark.parametrize(
    ("message", "is_weak"),
    [
        (pytests("ImportError: cannot import name 'refund' from 'fees'"), True),
        (pytests("AttributeError: module 'fees' has no attribute 'refund'"), True),
        (pytests("AttributeError: 'Cart' object has no attribute 'refund'"), True),
        (pytests("AttributeError: <module 'fees'> does not have the attribute 'x'", "/lib/unittest/mock.py"), True),
        (pytests("TypeError: fee() got an unexpected keyword argument 'cap'"), True),
        (pytests("AssertionError: assert False\nE        +  where False = hasattr(fees, 'refund')"), True),
        (unittests("NameError: name 'refund' is not defined", "tests/test_a.py"), True),
        (unittests("NameError: name 'dayz' is not defined", "fees.py"), False),
        (pytests("AttributeError: 'Cart' object has no attribute '_total'", "cart.py"), False),
        (pytests("AttributeError: 'NoneType' object has no attribute 'total'"), False),
        (pytests("AssertionError: assert 'ImportError' == 'ok'"), False),
        (pytests("ImportError: no") + "\n\nDuring handling:\n" + pytests("assert 1 == 2"), False),
    ],
)
def test_in_python(message, is_weak):
    assert wants_a_name(message, "tests/test_a.py", ()) is is_weak


@pytest.mark.parametrize(
    ("message", "is_weak"),
    [
        ("TypeError: fees.refund is not a function\n    at Context.<anonymous> (file:///r/a.test.js:3:9)", True),
        ("Error: Cannot find module './x'\n    at f (node:internal/loader:1:2)\n    at /r/a.test.js:3:9", True),
        ("TypeError: days.map is not a function\n    at fee (/r/fees.js:1:2)\n    at /r/a.test.js:3:9", False),
        ("AssertionError: expected 'x is not defined' to be ''\n    at /r/a.test.js:3:9", False),
    ],
)
def test_in_javascript(message, is_weak):
    assert wants_a_name(message, "a.test.js", ()) is is_weak
