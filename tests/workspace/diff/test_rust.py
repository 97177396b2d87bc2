import pytest

from scarsd.workspace.diff.rust import RustFile


def parsed(text):
    return RustFile.parse("src/lib.rs", text.encode())


def joined(code, tests):
    return parsed(code).with_tests_of(parsed(tests)).decode()


SOURCE = """\
\ufeff//! Fées, at CODE.
#[cfg(test)]
macro_rules! near { () => { TEST } }
#[cfg(not(test))]
fn now() -> u32 { CODE }
#[cfg(test)]
fn now() -> u32 { TEST }
#[cfg(any(test, feature = "a"))]
const SAMPLE: &str = r#"#[cfg(test)] mod a { CODE"#;
impl Fee {
    fn due() -> u32 { CODE }
    #[cfg(test)]
    fn sample() -> u32 { TEST }
}
mod inner {
    /// TEST
    #[cfg(all(unix, test))]
    #[allow(unused)]
    mod checks { fn a() { println!("}} TEST"); } }
    fn after() -> u32 { CODE }
    #[tokio::test(flavor = "multi_thread")]
    async fn b() { TEST }
}
mod tests { #![cfg(test)] fn c() { TEST } }
// The end, at CODE.
"""


def version(code, test, line_end):
    return SOURCE.replace("CODE", code).replace("TEST", test).replace("\n", line_end)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_one_versions_code_is_joined_with_anothers_tests(line_end):
    assert joined(version("1", "1", line_end), version("2", "2", line_end)) == version("1", "2", line_end)


def test_a_test_module_is_added_and_removed():
    code, tests = "fn a() {}", "\n\n#[cfg(test)]\nmod tests {}"
    assert joined(f"{code}\n", f"fn b() {{}}{tests}\n") == f"{code}{tests}\n"
    assert joined(f"{code}{tests}\n", "fn b() {}\n") == f"{code}\n"


@pytest.mark.parametrize(("code", "tests"), [("", "#[cfg(test)] "), ("#[cfg(test)] ", "")])
def test_an_item_that_changes_sides_exists_once(code, tests):
    assert joined(f"{code}fn a() {{}}", f"{tests}fn a() {{}}") == f"{code}fn a() {{}}"


def test_a_new_module_comes_with_its_tests_and_without_its_code():
    new = "mod cart { fn total() {} #[test] fn adds() {} } mod other { fn a() {} }"
    assert joined("", new) == "\n#[cfg(test)]mod cart { #[test] fn adds() {} }"


def test_a_file_that_is_not_valid_is_not_split():
    assert parsed("fn a( { #[test]") is None
    assert RustFile.parse("src/lib.rs", b"// \xe9") is None
