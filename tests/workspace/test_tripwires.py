import pytest

from scarsd.contracts.results import ProposedMutant
from scarsd.workspace.mutants.proposed import place_mutant
from scarsd.workspace.tripwires import UNPARSABLE, with_tripwires

SOURCE = """\
LIMIT = "é" * 3


def fee(days=1):
    if days > 2:
        return 25
    return 0


class Loan:
    def due(self):
        def inner():
            return 14

        return inner()

    def title(self):
        return "Dune"
""".encode()


def tripped(*edits, path="a.py"):
    mutants = [place_mutant(ProposedMutant(path=path, old=old, new=new), SOURCE) for old, new in edits]
    return with_tripwires(path, SOURCE, mutants)


def test_only_the_functions_that_hold_mutants_fail():
    names = {}
    exec(tripped(("        return 25\n", "        a = 1\n        return a\n"), ("14", "15")), names)
    assert names["Loan"]().title() == "Dune"
    for function in (names["fee"], names["Loan"]().due):
        with pytest.raises(BaseException, match=r"^$") as caught:
            function()
        assert not isinstance(caught.value, Exception)


@pytest.mark.parametrize(
    "edit", [("* 3", "* 4"), ("days=1", "days=2"), ("return 0\n", "return 0\nLIMIT = 1\n"), ("return 0", "return ((")]
)
def test_a_mutant_that_can_matter_without_a_call_breaks_the_whole_file(edit):
    assert tripped(("14", "15"), edit) == UNPARSABLE


def test_so_does_one_in_another_language():
    assert tripped(("14", "15"), path="a.js") == UNPARSABLE
