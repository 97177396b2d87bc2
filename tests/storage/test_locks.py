from scarsd.storage.locks import is_held, try_lock


def test_a_lock_has_one_holder_until_it_is_closed(tmp_path):
    lock = tmp_path / "lock"
    with try_lock(lock):
        assert is_held(lock)
        assert try_lock(lock) is None
    assert not is_held(lock)
