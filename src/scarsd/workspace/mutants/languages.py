"""What mutants need to know of each language. The names of nodes are those of its tree-sitter grammar."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Language:
    noise: Mapping[str, str]
    """For each kind of node, a pattern for the start of those to leave alone. With a group, only that part is."""
    branches: tuple[str, ...]
    statements: tuple[str, ...]
    """What can be removed, and `no_statement` put in its place."""
    no_statement: str = ""
    forced: Mapping[str, str] = field(default_factory=lambda: {"true": "true", "false": "false"})
    """A condition that is always true, or always false. `{}` stands for the real one."""
    results: Mapping[str, str] = field(default_factory=lambda: {"true": "false", "false": "true"})
    """A wrong result for each of these. Any other, but for a number, becomes `no_result` if there is one."""
    no_result: str | None = None


ALL = ""
# Logging, metrics and messages, and calls that only cost time, save it or take a lock.
_QUIET_CALL = (
    r"(?:await |defer )?(?:[\w.]+\.)?_*(?:(?i:(?:\w+_)?(?:log|logger|logging)|console|warnings|metrics|statsd|tracer"
    r"|slog|klog|glog|span)(?:\(\))?\.\w+|\w+Logger\.\w+|getLogger|log|debug|warn|warning|deprecate\w*"
    r"|(?i:sleep|r?(?:un)?lock)|reserve|shrink_to_fit|Grow|print|Print(?:f|ln)?|stderr\.write)\("
)
_MESSAGE = r"(?:(?:const|let|var) )?\w*(?i:msg|message|hint|help|usage)\w* *[:+]?= *\(?\s*(?:_\(|f)?[\"'`]"
_VERSION = r"(?:(?:pub|const|let|var) )*(?i:_*version_*)\b[^=\n]*= *[\"'(]"
_UNCOVERED = r"[^\n]*(?:pragma: no (?:cover|mutate)|(?:istanbul|[cv]8) ignore)"
# The tests run on one platform and one version, so such a condition has one value.
PLATFORM = r"[^\n]*\b(?:sys\.(?:version_info|platform)|os\.name|process\.platform|runtime\.GOOS|cfg!)"

_PYTHON = Language(
    noise={
        "import_statement": ALL,
        "import_from_statement": ALL,
        "future_import_statement": ALL,
        "type": ALL,
        "type_parameter": ALL,
        "type_alias_statement": ALL,
        "assert_statement": ALL,
        "pass_statement": ALL,
        "expression_statement": (
            rf"{_QUIET_CALL}|{_MESSAGE}|{_VERSION}|__all__\b|\.\.\.|[rRuU]?(?:\"\"\"|'''|\"[^\"]*\"$|'[^']*'$)"
            r"|[\w.]+: [^=]*$|\w+: [\w.]*TypeAlias|\w+ = [\w.]*(?:TypeVar|ParamSpec|NewType|getLogger)\("
        ),
        "raise_statement": r"raise (?:NotImplementedError|AssertionError)|raise [\w.]+(\(.*)",
        "keyword_argument": r"(?:help|description|epilog|stacklevel)\b",
        "if_statement": rf"if (?:[\w.]*TYPE_CHECKING|__name__ ==)|{_UNCOVERED}|{PLATFORM}",
        "except_clause": rf"except \(?(?:ImportError|ModuleNotFoundError)|{_UNCOVERED}",
        "function_definition": rf"def __repr__|{_UNCOVERED}",
        "decorated_definition": r"@[\w.]*overload\b",
        "decorator": r"@[\w.]*(?:override|final|cache)\b",
        "class_definition": r"class \w+\([\w.]*(?:Protocol|TypedDict)\b",
    },
    branches=("if_statement", "elif_clause", "conditional_expression", "if_clause"),
    statements=("expression_statement", "raise_statement", "delete_statement", "break_statement", "continue_statement"),
    no_statement="pass",
    forced={"true": "True", "false": "False"},
    results={"True": "False", "False": "True"},
    no_result="None",
)

_JAVASCRIPT = Language(
    noise={
        "import_statement": ALL,
        "export_statement": r"export (?:type|interface|declare|\*|\{)",
        "type_annotation": ALL,
        "type_arguments": ALL,
        "type_parameters": ALL,
        "type_alias_declaration": ALL,
        "interface_declaration": ALL,
        "ambient_declaration": ALL,
        "function_signature": ALL,
        "accessibility_modifier": ALL,
        "as_expression": r".*( as .*)",
        "satisfies_expression": r".*( satisfies .*)",
        "expression_statement": rf"{_QUIET_CALL}|{_MESSAGE}|[\"']use \w+[\"']|assert\b",
        "lexical_declaration": rf"{_MESSAGE}|{_VERSION}|[^=]*= require\(",
        "variable_declaration": rf"{_MESSAGE}|{_VERSION}|[^=]*= require\(",
        "new_expression": r"new \w*Error(\(.*)",
        "if_statement": rf"{PLATFORM}|[^\n]*(?:NODE_ENV|require\.main|captureStackTrace)",
    },
    branches=("if_statement", "ternary_expression"),
    statements=("expression_statement", "throw_statement", "break_statement", "continue_statement"),
    no_statement=";",
    no_result="undefined",
)

# Go refuses to build with an unused variable, as Rust does where warnings are denied. So the real condition stays.
_STILL_USED = {"true": "({}) || true", "false": "({}) && false"}

_GO = Language(
    noise={
        "import_declaration": ALL,
        "package_clause": ALL,
        "expression_statement": rf"{_QUIET_CALL}|fmt\.Fprint\w*\(os\.Stderr",
        "defer_statement": ALL,
        "call_expression": r"(?:errors\.New|fmt\.Errorf|panic)(\(.*)|make\([^,]*, 0(,.*)",
        "assignment_statement": "_ =",
        "short_var_declaration": _MESSAGE,
        "const_declaration": _VERSION,
        # An error that is only passed on.
        "if_statement": rf"if (?:[^\n]*; )?err != nil \{{\s*return[^\n]*\berr\)?\s*\}}$|{PLATFORM}",
    },
    branches=("if_statement",),
    statements=(
        *("expression_statement", "assignment_statement", "inc_statement", "dec_statement"),
        *("break_statement", "continue_statement"),
    ),
    forced=_STILL_USED,
)

_RUST = Language(
    noise={
        "use_declaration": ALL,
        "extern_crate_declaration": ALL,
        "mod_item": r"[^{]*;$",
        "type_item": ALL,
        "attribute_item": r"#\[(?:allow|warn|deny|expect|doc|inline|cold|must_use|deprecated|error)\b",
        "inner_attribute_item": ALL,
        "expression_statement": rf"{_QUIET_CALL}|drop\(",
        "macro_invocation": (
            r"(?:log::|tracing::)?(?:trace|debug|info|warn|error|e?print(?:ln)?|dbg|(?:debug_)?assert\w*"
            r"|unreachable|todo|unimplemented)!|(?:panic|bail|anyhow)!(.*)"
        ),
        "call_expression": r"(?:.*\.expect|[\w:]*with_capacity)(\([^()]*\))$",
        "const_item": _VERSION,
        "impl_item": r"impl[^{]*\bDebug for",
        "if_expression": PLATFORM,
    },
    branches=("if_expression",),
    statements=("expression_statement",),
    forced=_STILL_USED,
)

LANGUAGES = {
    "python": _PYTHON,
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "go": _GO,
    "rust": _RUST,
}
