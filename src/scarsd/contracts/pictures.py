"""The kinds of picture that models are shown."""

import re

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def media_type(content: bytes) -> str | None:
    """Tell a picture by its first bytes, since a name or a server may say anything."""
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, content)), None)
