"""The error for a project that scarsd cannot tell how to test: what was found, and the settings to write."""

import json
import posixpath
from collections.abc import Sequence

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import counted, printable
from scarsd.settings.languages import LANGUAGES, Language
from scarsd.settings.projects import likely_tests
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.manifests import json_table, within

_ANY_LANGUAGE = ('command = "./run-tests --junit {junit}"  # any that writes JUnit XML there', 'paths = ["tests/**"]')


def no_runner(project: Project, language: Language | None = None) -> SetupError:
    """Build the error. Without a `language`, the advice is for the one that most of the project is written in."""
    language, folder = language or _main_language(project), project.tests.folder
    found = _findings(project, language) if language else ["no manifest or source file of a language that scarsd knows"]
    settings: Sequence[str] = language.example if language else _ANY_LANGUAGE
    if folder:
        # Unlike the command, `setup` runs at the top.
        enter = f"setup = {json.dumps(f'cd {folder} && ', ensure_ascii=False)[:-1]}"
        settings = [f"folder = {json.dumps(folder, ensure_ascii=False)}", *settings]
        settings = [line.replace('setup = "', enter) for line in settings]
    lines = [
        f"No test suite was detected in the committed files{f' of {folder}/' if folder else ''}.",
        f"Found: {'; '.join(found)}.",
        "Say how to run the tests in scarsd.toml, at the top of the repository. For example:",
        "",
        *(f"  {line}" for line in ("[tests]", *settings)),
    ]
    return SetupError(printable("\n".join(lines)))


def _main_language(project: Project) -> Language | None:
    def weight(language: Language) -> tuple[bool, bool, int]:
        sources = sum(path.endswith(language.suffixes) for path in project.files)
        return sources > 0, bool(_manifests(project, language)), sources

    return max((each for each in LANGUAGES if any(weight(each))), key=weight, default=None)


def _manifests(project: Project, language: Language) -> list[str]:
    return sorted(filter(language.is_manifest, project.files), key=lambda path: (path.count("/"), path))


def _findings(project: Project, language: Language) -> list[str]:
    manifest = next(iter(_manifests(project, language)), None)
    found = [f"a {language.name} project ({manifest})" if manifest else f"{' or '.join(language.suffixes)} files"]
    if manifest and posixpath.basename(manifest) == "package.json":
        script = within(json_table(project.text(manifest)), "scripts").get("test")
        found.append(f"the test script `{str(script)[:200]}`" if script else "no test script")
    if tests := likely_tests(project, language):
        return [*found, f"{counted(len(tests), 'file')} named like tests, such as {tests[0]}"]
    return [*found, "no file named like a test"]
