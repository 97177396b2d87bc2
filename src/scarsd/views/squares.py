"""Lays out the four squares as the rows of a table."""

from scarsd.contracts.text import counted
from scarsd.gate.proof import Proof
from scarsd.gate.square import SquareName

HEADINGS = ("", "old code", "new code")


def square_rows(proof: Proof) -> list[tuple[str, str, str]]:
    return [
        ("old tests", cell(proof, "baseline"), cell(proof, "replay")),
        ("new tests", cell(proof, "red"), cell(proof, "green")),
    ]


def cell(proof: Proof, name: SquareName) -> str:
    if (tally := proof.squares.get(name)) is None:
        return "not run"
    if tally.problem:
        return "no report"
    counts = {"passed": tally.passed, "failed": tally.failed, "skipped": tally.skipped}
    parts = [f"{count:,} {word}" for word, count in counts.items() if count]
    parts += [counted(tally.broken, "load error")] if tally.broken else []
    return (", ".join(parts) or "no tests") + ("" if tally.whole else " (some files)")
