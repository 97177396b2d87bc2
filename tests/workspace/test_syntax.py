from scarsd.workspace.syntax import parse, span


def test_a_span_counts_characters():
    text = 'const GREETING: &str = "héllo 🌍";\r\nfn one() {}\r\n'
    assert text[span(parse("src/lib.rs", text).find(kind="function_item"))] == "fn one() {}"


def test_a_syntax_error_or_an_unknown_language_gives_no_tree():
    assert parse("a.js", "let = = 1 +") is None
    assert parse("notes.txt", "x = 1") is None
