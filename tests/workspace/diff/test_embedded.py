import pytest

from scarsd.workspace.diff.embedded import embedded_tests

RUST = """\
/// ```
/// assert_eq!(fee(), 11);
/// ```
fn fee() -> u32 { 22 }
#[test]
fn a() { assert_eq!(fee(), 33) }
"""


@pytest.mark.parametrize(
    ("number", "is_separated", "is_embedded"),
    [("11", True, True), ("22", False, False), ("33", True, False), ("33", False, True)],
)
def test_rusts_doctests_stay_with_the_code_as_do_unit_tests_that_were_not_split_off(number, is_separated, is_embedded):
    texts = (RUST, RUST.replace(number, "0"))
    old, new = (embedded_tests("src/lib.rs", text, is_separated=is_separated) for text in texts)
    assert (old != new) == is_embedded
