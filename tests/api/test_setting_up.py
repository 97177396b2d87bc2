"""The use cases that set a repository up work on the folder that they are given, and print nothing."""

from scarsd.api.doctor import doctor
from scarsd.api.gc import gc
from scarsd.api.init import init
from scarsd.api.models import set_models, show_models
from scarsd.api.scars import list_scars
from scarsd.api.track_record import track_records
from tests.support.user import enter_repository


def test_a_repository_is_set_up_from_another_folder_in_silence(tmp_path, monkeypatch, capfd):
    root = enter_repository(tmp_path, monkeypatch).root
    monkeypatch.chdir("/")

    new = init(root)
    change = set_models(root, "critic", ["openai/gpt-4o"])

    assert new.path == root / "scarsd.toml"
    assert change.before == new.roles.critic
    assert [model.id for model in show_models(root).models if model.role == "critic"] == ["openai/gpt-4o"]
    results = {each.subject: each.result for each in doctor(root)}
    assert (results["settings"], results["keys"]) == ("ok", "fail")
    assert (list_scars(root).kept, track_records(root).tickets, gc(root).checkouts_in_use) == ((), 0, 0)
    assert capfd.readouterr() == ("", "")
