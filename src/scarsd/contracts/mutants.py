"""A wrong version of a change, which the tests should reject."""

from scarsd.contracts.base import Frozen

STILL_PASS = "your tests still pass with"


class Mutant(Frozen):
    """One edit of a file of the candidate: its bytes from `start` to `end` give way to `replacement`."""

    path: str
    line: int
    start: int
    end: int
    replacement: str
    code: str
    """One short line of code: what the wrong version has or, with `how`, the code to which something was done."""
    how: str = ""
    """What was done to `code`, in scarsd's words: "removed" or "always true", say."""

    @property
    def change(self) -> str:
        return f"`{self.code}` {self.how}" if self.how else self.code

    @property
    def finding(self) -> str:
        """What to tell a reader if it survives."""
        return f"{STILL_PASS} `{self.code}` {self.how}".rstrip()
