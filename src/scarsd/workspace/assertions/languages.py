"""What tests and assertions look like in each language.

A call is matched by its dotted name, in which arguments are left out: `expect(a).not.toBe(b)` is `expect().not.toBe`.
"""

from dataclasses import dataclass

_NEVER = "(?!)"


@dataclass(frozen=True)
class Language:
    """Tuples hold kinds of syntax node, and strings are patterns that must match in full."""

    functions: tuple[str, ...]
    imports: tuple[str, ...]
    asserts: str
    """Calls that assert."""
    fails: str
    """Calls that fail outright, so that the `if` around them is the real assertion."""
    leaves: str
    """Calls after which no more of the test runs."""
    test_names: str = _NEVER
    test_calls: str = _NEVER
    """Calls that declare a test or a group of tests, and take its title first."""
    scopes: tuple[str, ...] = ()
    """What is part of a test's name when the test is inside it."""
    comments: tuple[str, ...] = ("comment",)


_JAVASCRIPT = Language(
    functions=("function_declaration", "variable_declarator"),
    imports=("import_statement",),
    asserts=(
        r"(\w+\.)?expect(TypeOf|\.soft|\.poll)?\(\)\.(to\..*|(\w+\.)*\w+\(\))|expect\.(assertions|hasAssertions)\(\)"
        r"|(\w+\.)?assert\w*(\.\w+)*\(\)|.*\.should\..*|.*\(\)\.expect\(\)|expect(Type|Error|\w*Assignable)\(\)"
        r"|(t\.)?(ok|(not)?(\w*[eE]quals?)|(not|doesNot)?([tT]hrows?(Async)?|[rR]ejects?))\(\)|(match|doesNotMatch)\(\)"
        r"|t\.(is|not|true|false|truthy|falsy|like|regex|notRegex|snapshot|same|match|notOk|plan)\(\)"
    ),
    fails=r"((t|assert|expect)\.)?fail\(\)|expect\.unreachable\(\)",
    leaves=r"(this|ctx|context)\.skip\(\)|process\.exit\(\)",
    test_calls=r"(t\.test|[fx]?(it|test|describe|suite|context|specify))(\.(?!extend|step)\w+(\(\))?)*\(\)",
)
LANGUAGES = {
    "python": Language(
        functions=("function_definition",),
        imports=("import_statement", "import_from_statement", "future_import_statement"),
        asserts=r"(.*\.)?(_?assert\w*|failUnless\w*|failIf\w*)\(\)|(pytest\.)?(raises|warns|deprecated_call)\(\)",
        fails=r"(self|pytest)\.fail\(\)|AssertionError\(\)",
        leaves=r"pytest\.(skip|xfail|exit)\(\)|self\.skipTest\(\)|sys\.exit\(\)",
        test_names=r"test.*|(async)?(setUp|tearDown|setup|teardown).*",
        scopes=("class_definition",),
    ),
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "go": Language(
        functions=("function_declaration", "method_declaration"),
        imports=("import_declaration",),
        asserts=(
            r"(assert|require|is|qt)\.(?!New)\w+\(\)|\w+\.(Assert|Require)\(\)\.\w+\(\)|(\w+\.)?Expect\(\)\.\w+\(\)"
            r"|(s|suite|c)\.((Not|No)?(Equal\w*|Nil|Error\w+|Empty|Contains)|NoError|True|False|Assert|Check)\(\)"
        ),
        fails=r"(t|tt|tb|b|f|\w+\.[tT](\(\))?)\.(Errorf?|Fatalf?|Fail|FailNow)\(\)",
        leaves=r"(t|tt|tb|b)\.Skip(f|Now)?\(\)|os\.Exit\(\)",
        test_names=r"(Test|Fuzz|Example).*",
    ),
    "rust": Language(
        functions=("function_item", "macro_definition"),
        imports=("use_declaration",),
        asserts=r"(\w+\.)*(\w+_)?assert\w*\(\)|.*\.(unwrap_err|expect_err)\(\)|.*\.assert\(\)\..*",
        fails=r"(panic|unreachable)\(\)",
        leaves=r"(std\.)?process\.exit\(\)",
        scopes=("mod_item",),
        comments=("line_comment", "block_comment"),
    ),
}
