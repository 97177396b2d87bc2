"""Dependencies of real Go and Cargo. Each dependency comes from a folder that the test makes."""

import subprocess
import zipfile

import pytest

from scarsd.demo.scripted import write
from tests.support.repos import Repo
from tests.support.samples import CARGO, GO


def deliver(project, sample, source, manifest):
    """The fix job adds the dependency to the manifest, and runs no command after that."""
    project.script.update(sample.script(sample.failing_test, source))
    project.script["fix"][0].insert(1, write(*manifest))
    summary = project.run().ends("delivered").json
    assert summary["witnesses"] == [sample.witness]
    return summary["notes"]["new_dependencies"]


def publish_module(tmp_path):
    """Make a proxy that has one module, and return the variables with which Go uses it."""
    versions, module = tmp_path / "proxy/example.org/rates/@v", "module example.org/rates\n"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (versions / "v1.0.0.mod").write_text(module)
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.org/rates@v1.0.0/go.mod", module)
        archive.writestr("example.org/rates@v1.0.0/rates.go", "package rates\n\nconst Free = 1\n")
    return {"GOPROXY": (tmp_path / "proxy").as_uri(), "GOSUMDB": "off", "GOTOOLCHAIN": "local"}


@pytest.mark.xdist_group("go")
def test_a_go_ticket_adds_a_module(sample_project, tmp_path):
    project = sample_project(GO)
    env = publish_module(tmp_path)
    project.configure(tests={"setup": "go mod download all", "env": env}, sandbox={"read": [str(tmp_path / "proxy")]})
    source = (
        GO.files[GO.source].replace("< 2", "< rates.Free").replace("\nfunc", '\nimport "example.org/rates"\n\nfunc')
    )
    manifest = ("go.mod", GO.files["go.mod"] + "\nrequire example.org/rates v1.0.0\n")

    assert deliver(project, GO, source, manifest) == ["example.org/rates (go.mod)"]
    assert "example.org/rates v1.0.0 h1:" in project.delivered("go.sum")


def publish_crate(tmp_path):
    crate = {
        "Cargo.toml": CARGO.files["Cargo.toml"].replace("loans", "rates"),
        "src/lib.rs": "pub const FREE: u32 = 1;",
    }
    return Repo(tmp_path / "rates", crate)


@pytest.mark.xdist_group("cargo")
def test_a_cargo_ticket_adds_a_crate(sample_project, tmp_path):
    rates = publish_crate(tmp_path)
    lock = 'version = 3\n\n[[package]]\nname = "loans"\nversion = "0.1.0"\n'
    project = sample_project(CARGO, {"Cargo.lock": lock, ".gitignore": "target\n"})
    project.configure(tests={"setup": "cargo fetch"}, sandbox={"read": [str(rates.root)]})
    source = CARGO.files[CARGO.source].replace("< 2", "< rates::FREE")
    manifest = ("Cargo.toml", CARGO.files["Cargo.toml"] + f'[dependencies]\nrates.git = "{rates.root.as_uri()}"\n')

    (added,) = deliver(project, CARGO, source, manifest)
    assert added.startswith("rates")
    assert rates.base in project.delivered("Cargo.lock")


def check_fix(project, sample, source):
    project.git("switch", "-q", "-c", "fix")
    project.commit({sample.source: source, **sample.failing_test})
    assert project.scarsd("check", "fix", "--no-critic", "--json").ends("passed").json["witnesses"] == [sample.witness]


@pytest.mark.xdist_group("go")
def test_go_uses_the_modules_that_the_user_has_downloaded(sample_project, tmp_path):
    source = (
        GO.files[GO.source].replace("\nfunc", '\nimport "example.org/rates"\n\nfunc').replace("25", "25*rates.Free")
    )
    project = sample_project(GO, {GO.source: source})
    env = {**project.env, **publish_module(tmp_path), "GOFLAGS": "-modcacherw"}
    subprocess.run(["go", "get", "example.org/rates@v1.0.0"], cwd=project.root, env=env, check=True)
    project.git("add", "go.mod", "go.sum")
    project.commit({})
    check_fix(project, GO, source.replace("< 2", "< 1"))


@pytest.mark.xdist_group("cargo")
def test_cargo_uses_the_crates_that_the_user_has_downloaded(sample_project, tmp_path):
    manifest = CARGO.files["Cargo.toml"] + f'[dependencies]\nrates.git = "{publish_crate(tmp_path).root.as_uri()}"\n'
    project = sample_project(CARGO, {"Cargo.toml": manifest})
    project.env["CARGO_HOME"] = str(tmp_path / "cargo-home")
    subprocess.run(["cargo", "fetch"], cwd=project.root, env=project.env, check=True)
    project.git("add", "Cargo.lock")
    project.commit({})
    check_fix(project, CARGO, CARGO.files[CARGO.source].replace("< 2", "< rates::FREE"))
