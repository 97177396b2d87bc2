import codecs
import tomllib

import pytest

from scarsd.contracts.settings import Role
from scarsd.settings.edit import with_role, write_role


def test_only_the_value_changes():
    text = '# Ours\n[roles]\ntdd    = "a"\ncritic = "b"   # why\n\n# More\n[budget]\nrounds = 1_0\n'
    assert with_role(text, Role.CRITIC, ["c"]) == text.replace('"b"', '"c"')


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# one\n[budget]\nrounds = 1 # two",
        '[roles] # one\n# critic = "x"\ntdd = "a" # two',
        'roles.tdd = "a" # one\n[budget] # two\nrounds = 1\n',
        'roles = { tdd = "a", critic = "b" } # one\n',
        'roles = { tdd = "a" } # one\n',
        '[roles]\ncritic = [ # one\n  "a#1", # two\n  # three\n  "b",\n] # four\n',
    ],
)
def test_any_layout_keeps_its_comments_and_other_settings(text):
    before, after = tomllib.loads(text), with_role(text, Role.CRITIC, ["c", "d"])
    assert tomllib.loads(after) == before | {"roles": before.get("roles", {}) | {"critic": ["c", "d"]}}
    assert after.count("#") == text.count("# ")


def test_a_file_keeps_its_link_mode_and_line_ends(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "scarsd.toml"
    content = codecs.BOM_UTF8 + '[roles]\r\ncritic = "b" # café\r\n'.encode()
    real.write_bytes(content)
    real.chmod(0o640)
    link.symlink_to(real)
    write_role(link, Role.CRITIC, ["c"])
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert real.read_bytes() == content.replace(b'"b"', b'"c"')
