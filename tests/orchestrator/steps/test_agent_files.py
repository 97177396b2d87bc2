from scarsd.orchestrator.steps.agent_files import agent_files
from tests.support.repos import Repo


def test_each_folder_above_a_file_gives_its_agents_md_or_else_the_others(tmp_path):
    names = ["GEMINI.md", ".github/copilot-instructions.md", "a/AGENTS.md", "a/CLAUDE.md", "a/b/CLAUDE.md"]
    repo = Repo(tmp_path / "repo", {name: name for name in (*names, "other/AGENTS.md")})
    found = agent_files(repo.repository, repo.git("rev-parse", "HEAD"), ["a/b/new.py", "/abs.py", "../out.py"])
    assert list(found.given) == [name for name in names if name != "a/CLAUDE.md"]


def test_a_name_may_be_in_any_letter_case(tmp_path):
    repo = Repo(tmp_path / "repo", {"Claude.md": "\ufeffTop\r\n", "a/AGENTS.md": "Usual", "a/agents.md": "Other"})
    found = agent_files(repo.repository, repo.git("rev-parse", "HEAD"), ["a/new.py"])
    assert found.given == {"Claude.md": "Top\n", "a/AGENTS.md": "Usual"}
