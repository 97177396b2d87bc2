"""The numbers that let a record outlive the release that wrote it. docs/receipts.md says when to raise each."""

# The rules say what a record means: which conditions apply, how reports are read, and how the squares are compared.
# A ticket keeps the rules that it was opened under, so code that changes any of these keeps its old branch under
# `rules < N`.
FIRST_RULES = 1
CURRENT_RULES = 2

# The formats say what a record can hold. An older scarsd refuses a higher format and asks to be upgraded.
LEDGER_FORMAT = 2
RECEIPT_FORMAT = 2
