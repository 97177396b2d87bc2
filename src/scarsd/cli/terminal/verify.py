"""Prints the result of `verify`, and how much that result shows."""

from rich.console import Console
from rich.text import Text

from scarsd.api.verify import Verification
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.text import counted
from scarsd.gate.truth import Truth
from scarsd.views.text import one_line

_SHOWN = 20


def print_verification(console: Console, result: Verification) -> None:
    name = result.file or result.ticket
    if not result.verified:
        hang(console, "", f"{name} does not verify: {counted(len(result.violations), 'violation')}.", "bold red")
        for violation in result.violations[:_SHOWN]:
            hang(console, "  ", violation)
        if (more := len(result.violations) - _SHOWN) > 0:
            hang(console, "  ", f"and {more:,} more, which --json lists", "dim")
        return
    proven = result.status in ("delivered", "passed")
    outcome = f"{result.ticket} is {result.status}" + ("" if proven else ", so it vouches for no change")
    hang(console, "", Text.assemble(plain(f"{name} verifies.", "bold green"), " ", plain(f"{outcome}.", "bold")))
    console.print()
    for label, text in _facts(result):
        hang(console, plain(f"  {label:<12}", "dim"), text, "yellow" if label in ("waived", "caution") else "")
    console.print()
    hang(console, "", _caveat(result))


def _facts(result: Verification) -> list[tuple[str, str]]:
    facts = [("ticket", one_line(result.title or "")), ("base", result.base), ("tree", result.tree)]
    facts += [("commit", result.commit), ("rules", str(result.rules))]
    facts += [(truth, ", ".join(name for name, each in result.conditions.items() if each is truth)) for truth in Truth]
    facts += [("waived", one_line(f"{each.condition}, by {each.by}: {each.because}")) for each in result.waived]
    facts += [
        ("approved" if each.approves else "objected", one_line(f"{each.by} ({each.identity})"))
        for each in result.sign_offs
    ]
    facts += [("caution", one_line(each, 400)) for each in result.cautions]
    facts.append(("chain", f"{result.entries} entries, ending in {result.head}"))
    if signed := result.signature:
        facts.append(("signed by", f"{signed.signer} ({signed.key})" if signed.signer else signed.key))
    return [(label, text) for label, text in facts if text]


def _caveat(result: Verification) -> str:
    checked = "Its files are unchanged, and the raw reports give the results that it records."
    if result.rerun:
        checked += " The squares and any stages were run again here, and agree; reviews were not repeated."
    if result.file is None:
        return checked
    if result.signature and result.signature.signer:
        return f"{checked} The signer vouches for how it was made."
    if result.signature:
        return f"{checked} Whose key signed it was not checked: add --allowed-signers FILE."
    remedy = "" if result.rerun or result.tree is None else " --rerun runs the tests for yourself."
    return (
        f"{checked} It is unsigned, so nothing shows who made it, or that its reviews and reports are genuine.{remedy}"
    )
