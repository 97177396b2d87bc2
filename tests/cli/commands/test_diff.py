from tests.support.story import Story, scarsd


def test_diff_shows_an_undelivered_change_with_its_control_characters_spelled_out(project):
    story = Story(project)
    assert "no change" in scarsd("diff", "T-1").stderr
    story.fixed("A = '\x1b[2J\u202e'\r\n".encode())
    assert scarsd("diff", "T-1").stdout_bytes.endswith(b"+A = '\\x1b[2J\\u202e'\r\n")
