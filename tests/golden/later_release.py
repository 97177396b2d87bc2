"""scarsd as a later release might be. Usage: python later_release.py CHANGE COMMAND...

It runs as a program of its own, because a field can be added to a model only before the model is first used.
"""

import sys

from pydantic.fields import FieldInfo

from scarsd.contracts import versions


def add_field(model, name, default):
    model.model_fields[name] = FieldInfo.from_annotated_attribute(int, default)
    model.model_rebuild(force=True)
    assert name in model.model_json_schema()["properties"]


def new_condition():
    """It can never hold, and has the name of a team's stage in the golden record `repaired`."""
    versions.CURRENT_RULES += 1
    from scarsd.gate import rules as builtin
    from scarsd.gate.conditions import Predicate

    never = builtin.BuiltIn("size", "New", lambda _: Predicate("diff.files", "<", 0), since=versions.CURRENT_RULES)
    builtin.ORDER.insert(-1, [never])


def new_setting():
    from scarsd.contracts.settings import Tests

    add_field(Tests, "shards", 1)
    from scarsd.ledger.entries import Entry

    assert "shards" in str(Entry.model_json_schema())


def new_field():
    """A proof and each of its tallies get one, whose recomputed value is never the default."""
    from scarsd.gate.proof import Comparison, Proof
    from scarsd.gate.square import Tally

    add_field(Tally, "slow", 0)
    add_field(Proof, "survivors", 0)
    compare = Comparison.proof

    def proof(self):
        found = compare(self)
        squares = {name: tally.model_copy(update={"slow": 7}) for name, tally in found.squares.items()}
        return found.model_copy(update={"survivors": 7, "squares": squares})

    Comparison.proof = proof


def new_field_that_the_gate_reads():
    """No release may do this without new rules. To `verify`, it looks like a forger who left the field out."""
    new_field()
    from scarsd.gate import rules as builtin

    facts = builtin.proof_facts
    builtin.proof_facts = lambda proof: [builtin.Fact("green.regressions", proof.survivors), *facts(proof)]


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    from scarsd.cli import main

    main()
