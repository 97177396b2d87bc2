"""Finds a worker's API key, and hides every key in what the worker writes."""

import re
from collections.abc import Mapping

from scarsd.contracts.settings import Model
from scarsd.worker.errors import JobFailed

HIDDEN = "[key]"
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
_PARTLY_MASKED = re.compile(r"[\w-]*\*{3,}[\w-]*")  # As in "Incorrect API key provided: sk-ab***yz".
_CLOUDS_WITH_OWN_SIGN_IN = ("azure", "bedrock", "sagemaker", "vertex_ai")


class Keys:
    def __init__(self, model: Model, environ: Mapping[str, str]) -> None:
        self._model = model
        self._own = environ.get(model.api_key_env or "", "").strip()
        # A short value may be an ordinary word, and hiding that would corrupt quotes and repros.
        secrets = {value.strip() for name, value in environ.items() if _SECRET_NAME.search(name) and len(value) >= 16}
        if len(self._own) >= 8:
            secrets.add(self._own)
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)

    def for_provider(self) -> str | None:
        """The key to send. With None, litellm signs in as the provider's own tools do."""
        model = self._model
        if model.api_key_env and not self._own:
            raise JobFailed(f"{model.api_key_env} is not set. Export the key for {model.id}", permanent=True)
        if not self._own and model.api_base and not model.id.startswith(_CLOUDS_WITH_OWN_SIGN_IN):
            return "no-key"  # Or litellm would send the vendor's key to this other server.
        return self._own or None

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text

    def hide_in_error(self, text: str) -> str:
        """A provider's error may echo the key, however short, or just its ends."""
        if self._own:
            text = re.sub(rf"(?<!\w){re.escape(self._own)}(?!\w)", HIDDEN, text)
        return _PARTLY_MASKED.sub(HIDDEN, self.hide(text))
