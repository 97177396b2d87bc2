import pytest

from scarsd.contracts import settings
from scarsd.workspace.diff.split import Split, square_commits
from tests.support.repos import Repo

TESTS = settings.Tests(command="cargo test", runner="cargo", paths=["/tests/**"])
LIB = "mod cart;\nfn fee() -> u32 { 1 }\n#[test]\nfn fees() { 2 }\n"
TABLE = "macro_rules! case { ($n:expr) => { #[test] fn a() { $n } } }\ncase!(3);\nfn rate() { 4 }\n"
FILES = {
    "Cargo.toml": "",
    "src/lib.rs": LIB,
    "src/cart.rs": "#[cfg(test)]\nmod checks;\n",
    "src/table.rs": TABLE,
    "src/cart/checks/mod.rs": "mod samples;\n",
    "src/cart/checks/samples.rs": "fn a() {}\n",
}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("crate"), FILES)

    def changed(files, rules=2):
        tree = repo.repository.with_files(repo.base, {path: text.encode() for path, text in files.items()})
        arguments = (repo.repository, repo.base, repo.repository.candidate(tree, repo.base), TESTS, rules)
        squares = square_commits(*arguments)
        return Split(*arguments), lambda square, path: repo.repository.read(squares[square], path)

    return changed


def test_a_source_file_can_be_both_tests_and_code(changed):
    split, read = changed({"src/lib.rs": LIB.replace("1", "7").replace("{ 2", "{ 8")})
    assert split.test_files == split.code_files == split.separated == ("src/lib.rs",)
    assert read("red", "src/lib.rs").decode() == LIB.replace("{ 2", "{ 8")
    assert read("replay", "src/lib.rs").decode() == LIB.replace("1", "7")


@pytest.mark.parametrize(("number", "separated"), [("3", ()), ("4", ("src/table.rs",))])
def test_a_changed_macro_that_writes_tests_keeps_its_file_whole(changed, number, separated):
    split, _ = changed({"src/table.rs": TABLE.replace(number, "0")})
    assert split.separated == separated


def test_the_first_rules_split_no_file(changed):
    split, read = changed({"src/lib.rs": LIB.replace("{ 2", "{ 8")}, rules=1)
    assert (split.test_files, split.separated, read("red", "src/lib.rs").decode()) == ((), (), LIB)


@pytest.mark.parametrize(
    "files",
    [
        {"src/lib.rs": LIB + "\n#[cfg(test)]\nmod more {}\n"},
        {"src/cart/checks/samples.rs": "fn b() {}\n"},
        {"src/a_test.rs": "fn b() {}\n", "src/lib.rs": LIB + '#[cfg(test)]\n#[path = "a_test.rs"]\nmod a;\n'},
        {"src/snapshots/fees.snap": "2\n"},
    ],
)
def test_what_is_built_only_for_tests_is_no_code(changed, files):
    split, read = changed(files)
    assert (split.test_files, split.code_files) == (tuple(files), ())
    assert {path: read("red", path).decode() for path in files} == files


def test_a_module_that_is_merely_named_tests_is_code(changed):
    split, _ = changed({"src/lib.rs": "mod tests;\n" + LIB, "src/tests.rs": "fn a() {}\n"})
    assert (split.test_files, split.code_files) == ((), ("src/lib.rs", "src/tests.rs"))


def test_the_tests_of_a_new_module_are_in_red_and_not_in_replay(changed):
    code, test = "fn rate() {}", "\n#[test]\nfn rates() {}"
    files = {"src/lib.rs": "mod tax;\n" + LIB, "src/tax.rs": "mod vat;\n", "src/tax/vat.rs": code + test}
    split, read = changed(files | {"src/bin/tool.rs": code + test})
    assert read("red", "src/lib.rs").decode() == "\n#[cfg(test)]mod tax;" + LIB
    assert read("red", "src/tax/vat.rs").decode() == test
    assert read("replay", "src/tax/vat.rs").decode() == code
    assert read("red", "src/bin/tool.rs") is None
    assert set(split.separated) == set(files)
