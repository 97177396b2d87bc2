import json

from tests.support.story import HOSTILE, Story, scarsd


def test_log_has_every_entry_whole_as_json_and_its_act_as_text(project):
    story = Story(project).fixed().disputed(HOSTILE).closed()
    logged = json.loads(scarsd("log", "T-1", "--json").stdout)
    assert [entry.pop("hash") for entry in logged] == [link.hash for link in story.journal.links]
    assert logged == [link.entry.model_dump(mode="json") for link in story.journal.links]
    text = scarsd("log", "T-1").stdout
    assert [line.split()[2] for line in text.splitlines()[1:]] == [entry["act"] for entry in logged]
    assert "test@example.org: closed: Not wanted" in text
    assert "\x9b" not in text
