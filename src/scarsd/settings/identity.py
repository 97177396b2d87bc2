"""Tells whether two ids name one model, or two of one family."""

import re

from scarsd.contracts.programs import PROGRAMS
from scarsd.contracts.settings import Model

_PACKAGING = r"instruct|maas|cloud|gguf|awq|(?:fp|bf)\d+|i?q\d-.*"
# Elsewhere these can name another model, as in gpt-4-turbo.
_PACKAGING_AFTER_SIZE = rf"{_PACKAGING}|a\d+b|2\d\d\d|it|chat|turbo|versatile|instant|f\d+|i?q\d.*"
# Applied in order. In doubt, two ids count as one model: at worst, the user must then choose another critic.
_RESPELLINGS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # The program that asks the model, and its mark for a long context.
        (rf"^(?:{'|'.join(PROGRAMS)}):|\[\w+\]$", ""),
        # A router's variant, or its choice of host. Elsewhere a colon brings the size.
        (r"^((?:openrouter|huggingface)/.*):[a-z-]+$", r"\1"),
        (r"^.*/", ""),
        # A fine-tune counts as its base model.
        (r"^ft:([^:]+):.*", r"\1"),
        # Bedrock's region and vendor, or a host's name for itself or the vendor.
        (r"deepseek\.(?=[rv]\d)", "deepseek-"),
        (r"^(?:[a-z-]{2,}\.(?=[a-z][\w.]*-))+", ""),
        (r"^(?:(?:databricks|anthropic|openai|meta|zai)-)+(?=claude|gpt|o\d|llama|gemini|gemma|qwen|glm)", ""),
        # A snapshot's date, a revision or a moving alias.
        (r"(?:[-@]20\d\d-?\d\d-?\d\d|(?:-v\d+|-\d)?:\d+|[-@:]latest|@\w+|:(?:free|nitro|floor|online))+$", ""),
        (r"^(claude-.*)-v\d$", r"\1"),
        (r"^((?:gpt|gemini|grok|kimi|deepseek|qwen|\w+stral).*)-(?:00\d|[0-2]\d[0-3]\d)$", r"\1"),
        (r"^(gemini-.*?)-(?:preview|exp)(?:-\d+)*$", r"\1"),
        # Punctuation. Fireworks writes 3.1 as v3p1.
        (r"[._:]|(?<=\d)p(?=\d)", "-"),
        (r"^(llama|qwen|gemma|phi|glm)-?v?(?=\d)", r"\1-"),
        (r"^claude-([\d-]+)-(haiku|sonnet|opus)", r"claude-\2-\1"),
        (r"^(claude-.*-\d)-0$", r"\1"),
        (r"^gpt-35-", "gpt-3-5-"),
        # How open weights are packaged or served.
        (rf"(?<=\db)(?:-(?:{_PACKAGING_AFTER_SIZE}))+$", ""),
        (rf"(?:-(?:{_PACKAGING}))+$", ""),
    )
)
_FAMILIES = {
    "gpt": re.compile(r"^(?:chatgpt|gpt|codex|o\d)"),
    "claude": re.compile("claude"),
    "gemini": re.compile("gemini|gemma"),
    "deepseek": re.compile("deepseek"),
    "mistral": re.compile("stral|mixtral|pixtral"),
    "qwen": re.compile("qwen|qwq"),
    "llama": re.compile("llama"),
    "glm": re.compile("glm"),
}


def identity(model: Model) -> str:
    """Strip a model's id of what a provider adds: route, region, date, revision, packaging and punctuation."""
    name = model.id.lower().rstrip("/")
    for pattern, replacement in _RESPELLINGS:
        name = pattern.sub(replacement, name)
    return name


def family(model: Model) -> str:
    """Return the family that the settings give, else a known one, else the first word of the id."""
    if model.family:
        return model.family.lower()
    name = identity(model)
    for known, pattern in _FAMILIES.items():
        if pattern.search(name):
            return known
    return re.split(r"[-\d]", name)[0] or name
