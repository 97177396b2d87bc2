import pytest

from scarsd.contracts.base import SetupError
from scarsd.workspace.git.signatures import fingerprint, is_signed_by, sign, signer
from tests.support.keys import new_key

ANN, BOB = "ann@example.org", "bob@example.org"


def test_a_signature_holds_for_one_message_one_purpose_and_one_principal(tmp_path):
    (key, ann), (_, bob) = new_key(tmp_path, ANN), new_key(tmp_path, BOB)
    allowed, signature = (bob + ann).encode(), sign(b"yes", key, "vote")
    assert is_signed_by(ANN, b"yes", signature, allowed, "vote")
    assert not is_signed_by(BOB, b"yes", signature, allowed, "vote")
    assert not is_signed_by(ANN, b"no", signature, allowed, "vote")
    assert not is_signed_by(ANN, b"yes", signature, allowed, "receipt")
    assert not is_signed_by(ANN, b"yes", "not a signature", allowed, "vote")
    assert signer(b"yes", signature, allowed, "vote") == ANN
    assert signer(b"no", signature, allowed, "vote") is signer(b"yes", signature, bob.encode(), "vote") is None
    assert fingerprint(b"yes", signature, "vote").startswith("SHA256:")
    assert fingerprint(b"no", signature, "vote") is None


def test_a_key_that_has_expired_still_speaks_for_the_time_before(tmp_path):
    key, line = new_key(tmp_path, ANN)
    allowed, signature = line.replace(" ", ' valid-before="20200101" ', 1).encode(), sign(b"yes", key, "vote")
    assert is_signed_by(ANN, b"yes", signature, allowed, "vote", at=1_500_000_000)
    assert not is_signed_by(ANN, b"yes", signature, allowed, "vote")


def test_what_is_no_key_is_refused(tmp_path):
    with pytest.raises(SetupError, match="no SSH key"):
        sign(b"yes", tmp_path / "key", "vote")
    (tmp_path / "key").write_text("not a key")
    with pytest.raises(SetupError, match="could not sign"):
        sign(b"yes", tmp_path / "key", "vote")
