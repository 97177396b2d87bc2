"""Gets one reply from a model, and tries again after a rate limit, an outage or a full context."""

import time

from scarsd.contracts.settings import Model
from scarsd.worker.errors import JobFailed
from scarsd.worker.keys import Keys
from scarsd.worker.limits import Limits
from scarsd.worker.model.backoff import SHORTEST_TRY_S, Backoff
from scarsd.worker.model.conversation import Conversation
from scarsd.worker.model.endpoint import Endpoint
from scarsd.worker.model.faults import Fault, Kind
from scarsd.worker.model.pricing import estimate_tokens
from scarsd.worker.model.replies import ParsedReply, read_reply
from scarsd.worker.recorder import Recorder
from scarsd.worker.signals import Interrupted
from scarsd.worker.tools.schemas import Schema

_FULL = 0.8  # Of the context. The rest is room for the reply.


class Provider:
    def __init__(self, model: Model, keys: Keys, limits: Limits, recorder: Recorder) -> None:
        if limits.allowance.usd is not None and not model.is_priced:
            raise JobFailed(f"budget.usd cannot be enforced, since {model.id} has no price", permanent=True)
        self._model = model
        self._endpoint = Endpoint(model, keys, limits.allowance.seconds, recorder.note)
        self._limits = limits
        self._recorder = recorder
        self._counted_tokens = self._counted_messages = 0

    def ask(self, conversation: Conversation, tools: list[Schema]) -> ParsedReply:
        """Return the model's next reply, recorded and charged. Raises JobFailed when there will be none."""
        self._make_room(conversation)
        kinds: list[Kind] = []
        backoff = Backoff(has_replies=conversation.has_replies)
        while True:
            self._limits.check_budget(self._recorder.usage)
            answer = self._call(conversation, tools)
            if isinstance(answer, ParsedReply):
                return answer
            kinds.append(answer.kind)
            self._recover(answer, kinds.count(answer.kind), conversation, backoff)

    def _call(self, conversation: Conversation, tools: list[Schema]) -> ParsedReply | Fault:
        answer = self._endpoint.call(conversation.messages, tools)
        if isinstance(answer, Fault):
            return answer
        self._counted_tokens, self._counted_messages = answer.tokens.prompt, len(conversation.messages)
        text, reasoning = answer.message.get("content", ""), answer.message.get("reasoning_content", "")
        self._recorder.reply(answer.tokens.cost(self._model), text, reasoning)
        if isinstance(answer.fault, Interrupted):
            raise answer.fault
        if answer.fault:
            return answer.fault
        if not answer.message:
            return Fault(Kind.TRANSIENT, "the response held no message")
        return read_reply(answer.message, cut_off=answer.cut_off)

    def _recover(self, fault: Fault, count: int, conversation: Conversation, backoff: Backoff) -> None:
        """Prepare to try again after the `count`th fault of its kind in this step, or give up."""
        match fault.kind:
            case Kind.PERMANENT:
                raise JobFailed(f"{self._model.id} cannot be used: {fault.explained(self._model)}", permanent=True)
            case Kind.TRANSIENT | Kind.BUSY:
                self._wait(fault, backoff)
            case Kind.STALE_THINKING:
                # Only once it is refused: models that do not check what came before it want it back regardless.
                if not conversation.drop_thinking():
                    raise JobFailed(f"{self._model.id} rejected the request: {fault.message}")
                self._recorder.note(f"Trying again without the model's earlier thinking: {fault.message}")
            case Kind.OVERFLOW | Kind.REJECTED if not conversation.has_replies and conversation.drop_pictures():
                self._recorder.note(f"Trying again without the ticket's pictures: {fault.message}")
            case Kind.OVERFLOW | Kind.REJECTED:
                # A rejection may be an overflow in unfamiliar words, so it earns one shorter try.
                worth_trying = fault.kind is Kind.OVERFLOW or count == 1
                if not (worth_trying and conversation.shrink(spare_latest=False)):
                    # Another worker would open with the very same request.
                    permanent = not conversation.has_replies
                    raise JobFailed(f"{self._model.id} rejected the request: {fault.message}", permanent=permanent)
                self._recorder.note(f"Trying again with old output shortened: {fault.message}")

    def _wait(self, fault: Fault, backoff: Backoff) -> None:
        if fault.kind is Kind.BUSY:
            wait = backoff.after_busy()
            problem, remedy = "is overloaded or rate limited", "Run again later, or add another model to the pool."
        else:
            wait = backoff.after_failure()
            problem, remedy = "is not answering", f"Check that {self._model.api_base or 'the provider'} is up."
        if wait is not None:
            wait = max(wait, fault.retry_after_s or 0)
        if wait is None or wait + SHORTEST_TRY_S >= self._limits.seconds_left:
            raise JobFailed(f"{self._model.id} {problem}: {fault.message.rstrip('.')}. {remedy}")
        self._recorder.note(f"Trying again in {wait:.1f} s: {fault.message}")
        time.sleep(wait)

    def _make_room(self, conversation: Conversation) -> None:
        """Shrink before the context overflows, since some servers then cut the prompt and say nothing."""
        if self._model.context_tokens is None:
            return
        added = estimate_tokens(conversation.messages[self._counted_messages :])
        excess = self._counted_tokens + added - self._model.context_tokens * _FULL
        freed = 0
        # Four characters to a token errs on the side of freeing more.
        while freed / 4 < excess and (cut := conversation.shrink(spare_latest=True)):
            freed += cut
        if freed:
            self._recorder.note("The context is nearly full, so old output was shortened.")
