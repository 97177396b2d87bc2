import pytest

from scarsd.workspace.diff.chores import is_chore_edit, is_lock_or_translation

CHORES = [
    (
        "a.py",
        "def f(a):\n    return {'k': a}\n",
        '"""A."""\ndef f(\n  a,\n):\n  """B."""\n  return ({"k": a})  # noqa\n',
    ),
    ("a.py", "x = 1\n", "\ufeffx = 1\r\n"),
    ("a.py", '"""Old.\n\n>>> 1\n1\n"""\n', '"""New.\n\n>>> 1\n1\n"""\n'),
    ("a.py", '__version__: str = "1.2.0"\n', '__version__: str = "1.3.0rc1"\n'),
    ("setup.py", 'setup(version="1.2")\n', 'setup(version="1.3")\n'),
    ("setup.py", 'OURS = "1.2"\nsetup(version=OURS)\n', 'OURS = "1.3"\nsetup(version=OURS)\n'),
    ("docs/conf.py", 'version = u"1.2"\nrelease = "1.2.0"\n', 'version = u"1.3"\nrelease = "1.3.0"\n'),
    ("conf.py", 'release = "1.2.0"\nhtml_theme = "a"\n', 'release = "1.3.0"\nhtml_theme = "a"\n'),
    ("version.go", 'package a\nconst Version = "v1.2.0"\n', 'package a\nconst Version = "v1.3.0"\n'),
    ("VERSION", "1.2.0\n", "1.3.0\n"),
    ("pyproject.toml", '[project]\nversion = "1.2"\n', "# Ours\n[project]\nversion='1.3'\n"),
    ("Cargo.toml", '[workspace.package]\nversion = "1.2.0"\n', '[workspace.package]\nversion = "1.3.0"\n'),
    ("package.json", '{"version": "1.2.0"}', '{\n  "version": "1.3.0"\n}\n'),
    ("setup.cfg", "[metadata]\nversion = 1.2\n", "[metadata]\nversion = 1.3\n"),
    ("a.js", "f('a', [1, 2])\n", '/** Calls. */\nf(\n  "a", // first\n  [1, 2,],\n);\n'),
    ("a.js", "/** A.\n```js\nf()\n``` */ f()", "/** B.\n```js\nf()\n``` */ f()"),
    ("a.ts", "export const a: A = {b: 1}", "// A.\nexport const a: A = {\n  b: 1,\n};\n"),
    ("a.go", "package a\nfunc f() int { return 1 }\n", "// Package a.\npackage a\n\nfunc f() int {\n\treturn 1\n}\n"),
    ("a.rs", "fn f(a: u8) {}", "//! A.\n/// F.\nfn f(\n    a: u8, /* first */\n) {\n}\n"),
    ("a.c", "int f() { return 1; }\n", "/* F. */\nint f()\n{\n  return 1;\n}\n"),
    ("a.yml", "a: 1\nb: [2]\n", "# Fées.\na: 1  # one\n  # Two.\nb: [2]\n"),
    ("a.sh", "#!/bin/sh\nls\n", "#!/bin/sh\n# Lists.\nls # all\n"),
]
CODE = [
    ("a.rs", "/** ```\na();\n``` */ fn f() {}", "/** ```\nb();\n``` */ fn f() {}"),
    ("a.yml", "a: |\n  b\n  # c\n", "a: |\n  b\n  # d\n"),
    ("a.sh", "#!/bin/sh\nls\n", "#!/bin/bash\nls\n"),
    ("a.sh", "cat <<E\n# a\nE\n", "cat <<E\n# b\nE\n"),
    ("a.sh", "ls \\\n  a\n", "ls \\\n  # b\n  a\n"),
    ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
    ("a.py", "x = 1\n", "x = 1.0\n"),
    ("a.py", "x = (1)\n", "x = (1,)\n"),
    ("a.py", 'x = """\n# a\n"""\n', 'x = """\n# b\n"""\n'),
    ("a.py", 'x = f"{a=}"\n', 'x = f"{a = }"\n'),
    ("a.py", 'x = "é"\n', '# coding: latin-1\nx = "é"\n'),
    ("a.py", "#!/usr/bin/python2\n", "#!/usr/bin/python3\n"),
    ("a.py", "x = 1\n", "x = 1  # pragma: no cover\n"),
    ("a.py", '"""\n>>> 1\n1\n"""\n', '"""\n>>> 1\n2\n"""\n'),
    ("a.py", '"""Usage: a"""\ndocopt(__doc__)\n', '"""Usage: b"""\ndocopt(__doc__)\n'),
    ("a.py", 'def p_sum(p):\n    "a : a PLUS a"\n', 'def p_sum(p):\n    "a : a MINUS a"\n'),
    ("a.py", "x = (\n", "x = (\n# a\n"),
    ("api.py", 'VERSION = "1.1"\n', 'VERSION = "2.0"\n'),
    ("setup.py", 'LEAST = "1.1"\nf(min_version=LEAST)\n', 'LEAST = "2.0"\nf(min_version=LEAST)\n'),
    ("setup.py", 'f(min_version="1.1")\n', 'f(min_version="2.0")\n'),
    ("Cargo.toml", '[dependencies.a]\nversion = "1.2"\n', '[dependencies.a]\nversion = "2.0"\n'),
    ("package.json", '{"exports": {"a": "x", "b": "y"}}', '{"exports": {"b": "y", "a": "x"}}'),
    ("a.json", '{"a": 1}', '{"a": true}'),
    ("a.js", "function f() { return 1 }", "function f() { return\n1 }"),
    ("a.js", "function f() { return /* a */ 1 }", "function f() { return /* a\n */ 1 }"),
    ("a.js", "a;\n(b)", "a\n(b)"),
    ("a.js", "if (a); b()", "if (a) b()"),
    ("a.js", "for (a;;) {}", "for (;a;) {}"),
    ("a.js", "x = [1,]", "x = [1,,]"),
    ("a.js", "x = `${a} ${b}`", "x = `${a}${b}`"),
    ("a.js", "x = '// a'", "x = '// b'"),
    ("a.js", "x = / a/", "x = /a/"),
    ("a.js", "f()", "/* #__PURE__ */ f()"),
    ("a.tsx", "x = <p><a/> <b/></p>", "x = <p><a/><b/></p>"),
    ("a.tsx", "/** @jsx h */\nx = <a/>", "/** @jsx g */\nx = <a/>"),
    ("a.ts", "type A = `${B} `", "type A = `${B}`"),
    ("a.go", "package a\n", "//go:build windows\n\npackage a\n"),
    ("a.go", "package a\n//go:embed a\nvar s string\n", "package a\n//go:embed b\nvar s string\n"),
    ("a.go", 'package a\n// #define N 1\nimport "C"\n', 'package a\n// #define N 2\nimport "C"\n'),
    ("a.go", "package a\nvar s = `a `\n", "package a\nvar s = `a`\n"),
    ("a.rs", "fn f() { g() }", "fn f() { g(); }"),
    ("a.rs", "fn f(a: (u8,)) {}", "fn f(a: (u8)) {}"),
    ("a.rs", "fn f() { m!(+=) }", "fn f() { m!(+ =) }"),
    ("a.rs", "/// ```\n/// a();\n/// ```\nfn f() {}", "/// ```\n/// b();\n/// ```\nfn f() {}"),
    ("a.c", "#define F(x) x\n", "#define F (x) x\n"),
    ("a.c", "// a\nint x;\n", "// a\\\nint x;\n"),
    ("Makefile", "a:\n\tb\n", "a:\n b\n"),
]


@pytest.mark.parametrize(("path", "old", "new"), CHORES)
def test_comments_docstrings_formatting_and_the_version_are_chores(path, old, new):
    assert is_chore_edit(path, old.encode(), new.encode())


@pytest.mark.parametrize(("path", "old", "new"), CODE)
def test_what_only_looks_like_a_chore_is_code(path, old, new):
    assert not is_chore_edit(path, old.encode(), new.encode())


def test_text_that_is_not_utf8_is_code():
    assert not is_chore_edit("a.js", "x = 'é'".encode(), "x = 'é'".encode("latin-1"))


def test_lock_files_and_translations_are_told_from_their_neighbours():
    chores = ["web/yarn.lock", "go.sum", "app/locale/de/LC_MESSAGES/django.mo", "po/de.po", "locales/pt-BR/app.json"]
    code = ["go.mod", "state.lock", "app/locale/de/formats.py", "i18n/config.json", "model.mo"]
    assert list(filter(is_lock_or_translation, chores + code)) == chores
