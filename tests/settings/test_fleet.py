import subprocess
import sys

import pytest

from scarsd.contracts.base import SetupError

WHOLE = '[fleet]\naddress = "127.0.0.1:7233"\nremote = "origin"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[fleet]\nremote = "origin"', "fleet.address is missing"),
        ('[fleet]\naddress = "127.0.0.1:7233"', "fleet.remote must be"),
        (WHOLE.replace("127", "https://127"), "a host and a port"),
        (WHOLE.replace(":7233", ""), "a host and a port"),
        (WHOLE.replace("origin", "https://hunter2@example.org/a.git"), "token or a password"),
        (WHOLE.replace("origin", "--all"), "fleet.remote must be"),
        (WHOLE + 'queue = "two words"', "fleet.queue must be"),
        (WHOLE + 'api_key = "hunter2"', "api_key_env"),
        (WHOLE + 'api_key_env = "$hunter2"', "name of the environment variable"),
        (WHOLE + 'api_key_env = "KEY"\ntls = false', "need TLS"),
        (WHOLE + 'tls_cert = "client.pem"', "fleet.tls_key is missing"),
        (WHOLE + 'tls_ca = "-----BEGIN hunter2"', "not its content"),
        (WHOLE + "lost_after_s = 1", "at least 5"),
    ],
)
def test_a_fleet_that_cannot_work_is_refused_without_repeating_a_secret(loaded, text, words):
    with pytest.raises(SetupError, match=words) as refusal:
        loaded(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("remote", ["git@example.org:a/b.git", "ssh://git@example.org:2222/a.git", "/srv/my work.git"])
def test_a_remote_may_name_an_account_or_a_folder(loaded, remote):
    assert loaded(WHOLE.replace("origin", remote)).settings.fleet.place == "127.0.0.1:7233/default/scarsd"


def test_choosing_an_executor_does_not_import_the_sdk():
    modules = "scarsd.api.run, scarsd.api.serve, scarsd.api.doctor, scarsd.api.nodes, scarsd.execution.fleet.status"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'temporalio' not in sys.modules"], check=True)
