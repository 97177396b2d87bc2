import pytest

from scarsd.workspace.diff.embedded import embedded_tests

RUST = """\
/// ```
/// assert_eq!(fee(), 11);
/// ```
fn fee() -> u32 { 22 }
#[cfg(test)]
mod tests {
    #[test]
    fn a() { println!("}}"); assert_eq!(fee(), 33) }
    fn b() -> u32 { 44 }
}
fn after() -> u32 { 55 }
"""


@pytest.mark.parametrize(
    ("number", "is_test"), [("11", True), ("22", False), ("33", True), ("44", True), ("55", False)]
)
def test_rusts_tests_are_told_from_the_code_around_them(number, is_test):
    assert (embedded_tests("src/lib.rs", RUST.replace(number, "0")) != embedded_tests("src/lib.rs", RUST)) == is_test
