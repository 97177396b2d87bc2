"""Does the slow imports and set-up once, in the zygote, so that no worker has to before its first reply."""

import importlib
import platform
from contextlib import suppress
from typing import Any

import litellm
from litellm.litellm_core_utils.litellm_logging import Logging
from litellm.llms.custom_httpx.http_handler import get_ssl_configuration
from litellm.types.router import GenericLiteLLMParams, LiteLLM_Params
from litellm.types.utils import ModelResponse, ModelResponseStream
from litellm.utils import get_model_cost_key
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from scarsd.contracts.record import Process, Record
from scarsd.contracts.transcript import Call, End, Note, Output, Reply, Start, Usage
from scarsd.worker.tools.schemas import tool_schema
from scarsd.worker.tools.toolbox import TOOLS_OF

# What is otherwise imported only when it is first needed.
FIRST_CALL_MODULES = (
    "litellm._service_logger",
    "litellm.caching.llm_caching_handler",
    "litellm.cost.chat.providers.anthropic",
    "litellm.cost.chat.providers.gemini",
    "litellm.cost.chat.providers.openai",
    "litellm.cost.chat.providers.together_ai",
    "litellm.cost.image.providers.fal_ai",
    "litellm.cost.video.pricing",
    "litellm.litellm_core_utils.logging_callback_manager",
    "litellm.llms.anthropic.completion.transformation",
    "litellm.llms.bedrock.chat.invoke_transformations.amazon_ai21_transformation",
    "litellm.llms.edenai.chat.transformation",
    "litellm.llms.fal_ai.chat.transformation",
    "litellm.llms.gemini.chat.transformation",
    "litellm.llms.github_copilot.app_auth",
    "litellm.llms.litellm_proxy.chat.transformation",
    "litellm.llms.ollama.chat.transformation",
    "litellm.llms.openai.chat.gpt_audio_transformation",
    "litellm.llms.openai_like.dynamic_config",
    "litellm.llms.vertex_ai.context_caching.vertex_ai_context_caching",
    "litellm.proxy.openai_files_endpoints.common_utils",
    "litellm.proxy.spend_tracking.savings",
    "litellm.types.litellm_core_utils.streaming_chunk_builder_utils",
    "openai.resources.chat",
    "pathspec",
)
_CALL = {"id": "1", "type": "function", "function": {"name": "bash", "arguments": "{}"}}
_COMPLETION: dict[str, Any] = {
    "id": "1",
    "object": "chat.completion",
    "created": 0,
    "model": "none",
    "choices": [{"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [_CALL]}}],
    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
}
_CHUNK: dict[str, Any] = _COMPLETION | {
    "object": "chat.completion.chunk",
    "choices": [{"index": 0, "finish_reason": "tool_calls", "delta": {"tool_calls": [_CALL | {"index": 0}]}}],
}


class _TokenizerOnDemand:
    """litellm hands most providers' code a tokenizer, which is slow to load and used only where usage is missing."""

    def __getattr__(self, name: str) -> Any:
        return getattr(litellm.encoding, name)


def preload() -> None:
    litellm.suppress_debug_info = True
    litellm.disable_token_counter = True  # Or it passes off its own count of a stream as the server's.
    litellm.disable_streaming_logging = True
    # scarsd has its own prices. litellm would price each stream five times, which is half the work of a call.
    Logging.response_cost_calculator = lambda *_, **__: None
    litellm.disable_hf_tokenizer_download = True
    importlib.import_module("litellm.main").__dict__["_encoding_cache"] = _TokenizerOnDemand()
    for name in FIRST_CALL_MODULES:
        with suppress(ImportError):  # A module that has moved costs time, and nothing else.
            importlib.import_module(name)
    get_ssl_configuration()  # Parses the certificate bundle, and keeps it.
    platform.platform()  # The OpenAI client names it in a header, and the first answer takes a subprocess.
    get_model_cost_key("no such model")  # The first miss indexes the table of models.

    # pydantic builds a type's schema on first use.
    ModelResponse(**ChatCompletion.model_construct(None, **_COMPLETION).model_dump()).model_dump()
    chunk = ChatCompletionChunk.model_construct(None, **_CHUNK)
    for part in (chunk.choices[0], chunk.choices[0].delta, ModelResponseStream(**chunk.model_dump())):
        part.model_dump()
    CompletionUsage.model_rebuild()
    for kind in (GenericLiteLLMParams, LiteLLM_Params, Record, Process, Usage, Start, Reply, Call, Output, Note, End):
        kind.model_rebuild()
    for tools in TOOLS_OF.values():
        for arguments in tools:
            tool_schema(arguments)
