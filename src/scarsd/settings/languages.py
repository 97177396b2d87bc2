"""The languages that scarsd can recognise, and the settings to suggest where it finds no way to test one."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Language:
    name: str
    manifests: tuple[str, ...]
    """Patterns for the names of the files that mark a project's folder."""
    suffixes: tuple[str, ...]
    example: tuple[str, ...]
    """Lines for `[tests]` in scarsd.toml."""

    def is_manifest(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return any(fnmatchcase(name, pattern) for pattern in self.manifests)


PYTHON = Language(
    "Python",
    ("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "requirements.txt", "Pipfile", "pytest.ini"),
    (".py",),
    ('command = "python -m pytest --junitxml={junit}"', 'paths = ["tests/**"]'),
)
JAVASCRIPT = Language(
    "JavaScript",
    ("package.json",),
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    (
        'command = "npx vitest run"  # or jest, mocha, ava, node --test, or any that writes JUnit XML to {junit}',
        'paths = ["test/**", "*.test.*"]',
    ),
)
GO = Language("Go", ("go.mod", "go.work"), (".go",), ('command = "go test ./..."',))
RUST = Language("Rust", ("Cargo.toml",), (".rs",), ('command = "cargo test --offline"',))
LANGUAGES = (
    PYTHON,
    JAVASCRIPT,
    GO,
    RUST,
    Language(
        "Maven",
        ("pom.xml",),
        (".java", ".kt", ".scala", ".groovy"),
        (
            'setup = "mvn --fail-never test"  # downloads the dependencies and plugins',
            'command = "mvn --offline --fail-at-end test"',
            'reports = ["**/target/surefire-reports/TEST-*.xml"]',
        ),
    ),
    Language(
        "Gradle",
        ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
        (".java", ".kt", ".scala", ".groovy"),
        ('command = "gradle --offline --continue test"', 'reports = ["**/build/test-results/**/TEST-*.xml"]'),
    ),
    Language(
        "Ruby",
        ("Gemfile", "*.gemspec"),
        (".rb",),
        ('command = "bundle exec rspec --format RspecJunitFormatter --out {junit}"  # needs rspec_junit_formatter',),
    ),
    Language(
        ".NET",
        ("*.sln", "*.slnx", "*.csproj", "*.fsproj"),
        (".cs", ".fs"),
        (
            'setup = "dotnet restore"',
            'command = "dotnet test --no-restore --logger junit"  # needs JunitXml.TestLogger',
            'reports = ["**/TestResults/*.xml"]',
            'paths = ["*.Tests/"]',
        ),
    ),
    Language("PHP", ("composer.json",), (".php",), ('command = "vendor/bin/phpunit --log-junit {junit}"',)),
    Language(
        "Elixir",
        ("mix.exs",),
        (".ex", ".exs"),
        (
            'command = "mix test --formatter JUnitFormatter"  # needs junit_formatter',
            'reports = ["_build/test/**/test-junit-report.xml"]',
        ),
    ),
    Language(
        "Swift",
        ("Package.swift",),
        (".swift",),
        ('command = "swift test --parallel --xunit-output {junit}"', 'paths = ["Tests/**"]'),
    ),
    Language(
        "CMake",
        ("CMakeLists.txt",),
        (".c", ".cc", ".cpp", ".cxx"),
        ('command = "cmake -B build && cmake --build build && ctest --test-dir build --output-junit {junit}"',),
    ),
)
