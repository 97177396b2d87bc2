"""Short forms of text, money and time that every view shares."""

from scarsd.contracts.text import printable
from scarsd.contracts.transcript import Usage


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def spend(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, {'price unknown' if usage.usd is None else dollars(usage.usd)}"


def dollars(usd: float) -> str:
    return "under $0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def clock(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"
