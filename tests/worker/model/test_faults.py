"""Each provider's errors, in its own format and through litellm."""

import socket
from importlib.metadata import distributions

import pytest

from scarsd.contracts.settings import Model
from tests.support.tls import self_signed
from tests.support.trackers.standin import Server

CLAUDE, GEMINI = "anthropic/claude-sonnet-5-5", "gemini/gemini-3.1-pro-preview"
CHAT, RESPONSES = "openai/gpt-6.2-sol", "openai/responses/gpt-6.2-sol"
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
METRIC = "\n* Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_requests"
NO_TOOLS = (
    "Function tools with reasoning_effort are not supported for gpt-6.2-sol in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


def quota(limit, period):
    details = [{"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProject"}]}, {"retryDelay": "1s"}]
    return {
        "status": "RESOURCE_EXHAUSTED",
        "message": f"{OVER_QUOTA}{METRIC}, limit: {limit}, model: pro",
        "details": details,
    }


@pytest.fixture
def meet(workers):
    """The worker that met this error, and how many requests it sent."""

    def run(model_id, status, error, headers=None):
        with Server(lambda _: (status, {"type": "error", "error": error}, headers or {})) as server:
            worker = workers.start("fix", model=Model(id=model_id, api_base=server.origin, api_key_env="MODEL_KEY"))
            return worker.end, len(server.requests)

    return run


HOPELESS = {
    "no free quota": (GEMINI, 429, quota(0, "Minute"), "MODEL_KEY has no quota for this model"),
    "the day's quota": (GEMINI, 429, quota(20, "Day"), "today's quota"),
    "gemini's credit": (GEMINI, 429, {"message": "Your prepayment credits are depleted."}, "Add credit"),
    "claude's credit": (CLAUDE, 400, {"message": "Your credit balance is too low."}, "Add credit"),
    "claude's billing": (CLAUDE, 402, {"message": "There is a problem with the payment."}, "Add credit"),
    "claude's cap": (
        CLAUDE,
        429,
        {"type": "rate_limit_error", "message": "Paused.", "details": {"error_code": "enforced_spend_limit_reached"}},
        "raise the limit",
    ),
    "openai's credit": (CHAT, 429, {"message": "None left.", "code": "credit_balance_exhausted"}, "Add credit"),
    "openai's cap": (RESPONSES, 429, {"message": "No more.", "code": "project_spend_limit_exceeded"}, "the limit"),
    "a gateway": (CHAT, 400, {"message": NO_TOOLS}, "Write its id as openai/responses/gpt-6.2-sol."),
    "a wrong key": (CLAUDE, 401, {"message": "invalid x-api-key"}, "MODEL_KEY was not accepted"),
}


@pytest.mark.parametrize("name", HOPELESS)
def test_what_no_wait_cures_ends_at_once_with_the_cause_and_the_remedy(meet, name):
    model_id, status, error, remedy = HOPELESS[name]
    end, requests = meet(model_id, status, error)
    assert (end.permanent, requests) == (True, 1)
    assert error["message"].partition(".")[0] in end.reason
    assert remedy in end.reason


@pytest.mark.parametrize(
    ("model_id", "status", "error"),
    [
        (CLAUDE, 529, {"message": "Later"}),
        (CLAUDE, 500, {"type": "overloaded_error", "message": "Overloaded"}),
        (RESPONSES, 503, {"message": "Later"}),
        (RESPONSES, 429, {"message": "Later"}),
        (CHAT, 502, {"message": "Later"}),
        (CHAT, 429, {"message": "Later"}),
    ],
)
def test_a_busy_provider_is_told_from_a_dead_one_and_its_wait_in_milliseconds_comes_first(
    meet, model_id, status, error
):
    end, requests = meet(model_id, status, error, {"retry-after-ms": 3_600_000, "retry-after": 0})
    assert (end.permanent, requests) == (False, 1)
    assert "is overloaded or rate limited" in end.reason


def test_geminis_quota_for_a_minute_is_no_empty_account(meet):
    end, _ = meet(GEMINI, 429, quota(10, "Minute") | {"details": [{"retryDelay": "3600s"}]})
    assert not end.permanent
    assert "is overloaded or rate limited" in end.reason


def test_a_server_that_is_not_running_is_not_taken_for_a_busy_one(workers):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        worker = workers.start("fix", model=Model(id=CHAT, api_base=address), seconds=7)
        assert worker.end.reason.endswith(f"Check that {address} is up.")


@pytest.mark.parametrize("model_id", [CLAUDE, CHAT, RESPONSES, GEMINI])
def test_an_untrusted_certificate_names_the_variable(workers, tmp_path, model_id):
    with self_signed(tmp_path) as (address, _):
        end = workers.run("fix", model=Model(id=model_id, api_base=address))
    assert end.permanent
    assert "set SSL_CERT_FILE" in end.reason


VERTEX = {"vertex_project": "made-up", "vertex_location": "us-east5"}
ENTRA = {"tenant_id": "made-up", "client_id": "made-up", "client_secret": "made-up"}


@pytest.mark.parametrize(
    ("model_id", "params", "package", "extra"),
    [
        ("vertex_ai/gemini-3.1-pro-preview", VERTEX, "google-auth", "vertex"),
        ("vertex_ai/claude-sonnet-5-5", VERTEX, "google-auth", "vertex"),
        ("azure/deployment", ENTRA, "azure-identity", "azure"),
    ],
)
def test_a_clouds_missing_package_names_the_extra(workers, server, model_id, params, package, extra):
    if any(distributions(name=package)):
        pytest.skip(f"{package} is installed, and would try to sign in")
    end = workers.run("fix", model=Model(id=model_id, api_base=server.url, params=params))
    assert end.permanent
    assert f"scarsd[{extra}]" in end.reason
