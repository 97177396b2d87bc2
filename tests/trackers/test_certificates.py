"""A tracker and a forge with a company's own certificate."""

from contextlib import closing

import pytest

from scarsd.contracts.settings import Service
from scarsd.trackers.adapters.client import Client
from scarsd.trackers.errors import BadToken, ServiceError
from scarsd.trackers.remote import Remote
from tests.support.repos import Repo
from tests.support.tls import self_signed

SERVICE = Service(kind="gitea", project="acme/shop", token_env="FORGE_TOKEN")


def test_an_untrusted_tracker_names_the_variable_that_cures_it(tmp_path, monkeypatch):
    def read(address):
        with closing(Client(SERVICE, address, {}, [])) as client:
            client.get("/user", dict, "read the user")

    with self_signed(tmp_path) as (address, certificate):
        with pytest.raises(ServiceError, match="set SSL_CERT_FILE"):
            read(address)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(BadToken):
            read(address)


def test_an_untrusted_forge_names_the_variable_that_cures_a_push(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "shop", {"a.txt": "a"}).repository
    with self_signed(tmp_path) as (address, certificate):
        remote = Remote(f"{address}/acme/shop.git", "made-up", SERVICE, str)
        with pytest.raises(ServiceError, match="set GIT_SSL_CAINFO"):
            remote.push(repo, "work", repo.resolve("HEAD"), None)
        monkeypatch.setenv("GIT_SSL_CAINFO", str(certificate))
        with pytest.raises(BadToken):
            remote.push(repo, "work", repo.resolve("HEAD"), None)
