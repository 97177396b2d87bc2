"""Setting a fleet up, and getting it wrong."""

import asyncio
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from scarsd.contracts.settings import Fleet
from scarsd.execution.fleet.connection import connect
from tests.support import fleet
from tests.support.fleet import until
from tests.support.programs import need


def nothing_began(project):
    return not project.server.requests and not project.links()


def test_a_server_or_a_remote_that_cannot_be_reached_is_refused_before_anything_begins(switch, join, tmp_path):
    good = join().settings
    for wrong, words in [
        ({"address": f"127.0.0.1:{fleet.free_port()}"}, ["cannot be reached", "Connection refused", "fleet.address"]),
        ({"namespace": "absent"}, ["no namespace absent", "fleet.namespace"]),
        ({"remote": str(tmp_path / "absent.git")}, ["absent.git cannot be used", "fleet.remote"]),
        ({"api_key_env": "TEMPORAL_API_KEY"}, ["TEMPORAL_API_KEY is not set"]),
        ({"tls_ca": "absent.pem"}, ["fleet.tls_ca", "No such file"]),
        ({"tls": True}, ["cannot be reached", "TLS settings"]),
    ]:
        switch.settings["fleet"] = good | wrong
        switch.configure()
        for command in (["run", "T-1"], ["run", "T-1", "--detach"], ["serve"]):
            switch.scarsd(*command).is_refusal(*words)
        assert words[0] in " ".join(switch.scarsd("doctor").out.split())
    assert nothing_began(switch)


def test_a_remote_that_takes_no_pushes_is_refused(switch, join):
    hook = join().remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho read only; exit 1\n")
    hook.chmod(0o755)
    switch.run().is_refusal("read only", "refs/scarsd-fleet/")
    assert nothing_began(switch)


def test_with_no_node_listening_every_command_says_so_and_a_stop_withdraws_the_work(switch, join):
    cluster = join()
    doctor = switch.scarsd("doctor")
    assert doctor.code == 2
    assert "No node is listening" in doctor.out
    assert "No node is listening" in switch.scarsd("status").out
    run = switch.start("run", "T-1")
    until(lambda: "No node is listening" in (switch.home / "output.log").read_text())
    switch.scarsd("stop", "T-1")
    assert run.wait() == 4
    assert [worker.outcome for worker in switch.state().history.workers.values()] == ["stopped"]
    assert cluster.refs() == ["refs/heads/main"]


def test_a_node_without_a_key_or_a_sandbox_does_not_join(switch, join, tmp_path):
    cluster = join()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(need("git"))
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace'; exit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)
    keyless = cluster.add_node("keyless", switch.env)
    bare = cluster.add_node("bare", cluster.env | {"PATH": f"{tmp_path}/bin:{cluster.env['PATH']}"})
    assert (keyless.process.wait(), bare.process.wait()) == (2, 2)
    assert "SCRIPTED_KEY is not set" in keyless.said
    assert "The sandbox does not start" in bare.said


def test_a_clone_is_a_node_or_an_orchestrator_and_not_both(switch, join):
    join()
    switch.scarsd("doctor")
    switch.scarsd("node").is_refusal("Make another clone")


def test_a_fleet_without_the_extra_is_refused_with_the_way_to_install_it(switch, join, monkeypatch):
    join()
    monkeypatch.setitem(sys.modules, "temporalio", None)
    switch.run().is_refusal("scarsd[fleet]")
    switch.scarsd("node").is_refusal("scarsd[fleet]")
    assert nothing_began(switch)


@pytest.fixture
def certificates(tmp_path):
    """An authority, and a certificate from it that serves both ends."""

    def make(name, *more):
        command = [need("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        subprocess.run([*command, *files, *more], cwd=tmp_path, check=True, capture_output=True)

    make("ca")
    leaf = ["-addext", "subjectAltName=DNS:temporal.test", "-addext", "basicConstraints=CA:FALSE"]
    make("leaf", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    files = {"tls_ca": "ca.pem", "tls_cert": "leaf.pem", "tls_key": "leaf.key"}
    return {setting: str(tmp_path / name) for setting, name in files.items()}


@contextmanager
def behind_tls(port, certificates):
    """The development server speaks no TLS, so this stands before it, and insists on a client's certificate."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates["tls_ca"])
    context.load_cert_chain(certificates["tls_cert"], certificates["tls_key"])
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def pipe(reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(65536):
                writer.write(chunk)
        writer.close()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, to_server), pipe(from_server, writer))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(server.close)


def test_a_check_runs_over_tls_with_the_node_s_own_path_and_no_sandbox_here(switch, join, temporal, certificates):
    tools = {name: switch.home.with_name(name) / "bin" for name in ("here", "there")}
    for folder, program, script in ((tools["here"], "bwrap", "exit 1"), (tools["there"], "only-there", "exit 0")):
        folder.mkdir(parents=True)
        (folder / program).write_text(f"#!/bin/sh\n{script}\n")
        (folder / program).chmod(0o755)
    switch.env["TEMPORAL_API_KEY"] = "made-up-temporal-key"
    switch.configure(stages={"lint": {"run": "only-there"}})
    with behind_tls(temporal.port, certificates) as address:
        secure = {"address": address, "tls_server_name": "temporal.test", "api_key_env": "TEMPORAL_API_KEY"}
        cluster = join(**secure, **certificates)
        node = cluster.add_node("secure", cluster.env | {"PATH": f"{tools['there']}:{cluster.env['PATH']}"})
        switch.env["PATH"] = f"{tools['here']}:{switch.env['PATH']}"
        switch.git("switch", "-qc", "work")
        switch.commit({"switch": "on\n", "tests/on.sh": "grep -q on switch\n"})
        node.listening()
        checked = switch.scarsd("check", "work", "--no-critic", "--json").ends("passed")
        assert checked.json["conditions"]["lint"] == "true"
        assert "(on secure)" in checked.err

        doctor = switch.scarsd("doctor")
        assert doctor.code == 0, doctor.out
        assert "over TLS" in doctor.out
        assert "secure  0 of 2 busy" in doctor.out
        switch.configure(models={"judge": switch.settings["models"]["judge"] | {"api_key_env": "NEW_KEY"}})
        assert "lacks NEW_KEY" in switch.scarsd("doctor").out

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TEMPORAL_API_KEY", "made-up-temporal-key")
            assert (
                asyncio.run(connect(Fleet(**cluster.settings), switch.root, "test")).api_key == "made-up-temporal-key"
            )
        del switch.settings["fleet"]["tls_ca"]
        switch.configure()
        switch.run().is_refusal("UnknownIssuer", "fleet.tls_ca")
