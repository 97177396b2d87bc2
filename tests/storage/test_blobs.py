import pytest

from scarsd.storage.blobs import BlobError, Blobs


def test_a_blob_that_is_altered_or_missing_is_refused(tmp_path):
    blobs = Blobs(tmp_path)
    name = blobs.put("report")
    assert blobs.get(name) == b"report"
    blobs.path(name).write_text("forged")
    with pytest.raises(BlobError, match="altered"):
        blobs.get(name)
    blobs.path(name).unlink()
    with pytest.raises(BlobError, match="missing"):
        blobs.get(name)
