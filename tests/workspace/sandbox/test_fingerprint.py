from scarsd.workspace.sandbox.fingerprint import fingerprint
from tests.support import repos


def test_a_new_or_replaced_program_ends_cached_results_and_a_cache_beside_it_does_not(tmp_path):
    (programs := tmp_path / "bin").mkdir()
    environment = repos.environment(path=str(programs))
    seen = [fingerprint(tmp_path, environment)]

    (programs / "__pycache__").mkdir()
    assert fingerprint(tmp_path, environment) == seen[0]

    for _ in ("new", "replaced"):
        (tmp_path / "download").touch()
        (tmp_path / "download").replace(programs / "tool")
        seen.append(fingerprint(tmp_path, environment))
    assert len(set(seen)) == 3
