"""Fills in what the settings leave out, and refuses what cannot work, before anything is spent."""

import re
from collections.abc import Collection, Mapping
from itertools import combinations
from shutil import which

from scarsd.contracts.base import SetupError
from scarsd.contracts.programs import PROGRAMS
from scarsd.contracts.settings import Model, Role, Settings
from scarsd.contracts.text import counted
from scarsd.settings import catalogue
from scarsd.settings.identity import family, identity
from scarsd.settings.mistakes import suggestion
from scarsd.settings.suites import Scope, resolve_suites
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.ignored_files import default_share

_DEPENDENT_PRICES = ("cache_read_price", "cache_write_price", "price_tiers")
_LISTED_FIELDS = ("input_price", "output_price", *_DEPENDENT_PRICES, "context_tokens", "vision")


def resolve_models(settings: Settings, roles: Collection[Role]) -> Settings:
    """Give every model that is chosen for one of `roles` a complete entry in `[models]`."""
    if empty := [role for role in Role if role in roles and not settings.pool(role)]:
        raise SetupError(
            f"No model is chosen for {', '.join(empty)}. Run `scarsd init`, set roles.{empty[0]} in scarsd.toml, "
            f"or pass --{empty[0]} MODEL."
        )
    in_use = {}
    for role in roles:
        for name, model in named_pool(settings, role):
            _require_known(settings, role, name, model)
            in_use[name] = complete(model)
    resolved = settings.model_copy(update={"models": settings.models | in_use})
    if Role.CRITIC in roles:
        _require_independent_critics(resolved, named_pool(resolved, Role.TDD) if Role.TDD in roles else [])
    if settings.budget.usd is not None:
        _require_prices(in_use)
    return resolved


def require_keys(settings: Settings, roles: Collection[Role], environ: Mapping[str, str]) -> None:
    """Refuse resolved settings that need a key which is not set."""
    missing: dict[str, set[Role]] = {}
    for role in roles:
        for variable in filter(None, (model.api_key_env for model in settings.pool(role))):
            if key := environ.get(variable, "").strip():
                _require_safe_key(settings, variable, key)
            else:
                missing.setdefault(variable, set()).add(role)
    if missing:
        raise SetupError(
            "\n".join(
                f"{variable} is not set. Export it, or choose another model for {', '.join(sorted(users))}."
                for variable, users in missing.items()
            )
        )


def require_programs(settings: Settings, roles: Collection[Role]) -> None:
    for model in (model for role in roles for model in settings.pool(role)):
        if model.program and not which(model.program.command):
            raise SetupError(f"{model.program.command} is not on PATH.")


def resolve_environment(
    repo: Repository, commit: str, settings: Settings, path: str, scope: Scope | None = None
) -> Settings:
    """Detect how to run the tests, and which folders to share with them from the user's checkout."""
    tests = resolve_suites(repo, commit, settings.tests, path, scope)
    return resolve_share(repo, commit, settings).model_copy(update={"tests": tests})


def resolve_share(repo: Repository, commit: str, settings: Settings) -> Settings:
    share = settings.sandbox.share
    if share is None:
        share = default_share(repo, commit, has_setup=bool(settings.tests.setup))
    return settings.model_copy(update={"sandbox": settings.sandbox.model_copy(update={"share": share})})


def _require_safe_key(settings: Settings, variable: str, key: str) -> None:
    # An HTTP library would refuse it, and quote it with escapes, which redaction would not recognise as the key.
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{variable} holds a line break or a character that no key has. Export the key again.")
    # A short value may be an ordinary word.
    if len(key) >= 16 and key in settings.model_dump_json():
        raise SetupError(f"The settings hold the key in {variable}, and they are copied into the ledger. Remove it.")


def named_pool(settings: Settings, role: Role) -> list[tuple[str, Model]]:
    return list(zip(getattr(settings.roles, role), settings.pool(role), strict=True))


def _require_known(settings: Settings, role: Role, name: str, model: Model) -> None:
    """A provider may have models that litellm does not list, but without a provider there is nowhere to send a call."""
    provider, _, rest = model.id.partition("/")
    if model.program or catalogue.listing(model.id) or (rest and catalogue.is_provider(provider)):
        return
    where = f"models.{name}.id" if name in settings.models else f"roles.{role}"
    remedy = "Write provider/model, as in openai/my-model for a server with OpenAI's API."
    close: str | None
    if meant := _program_meant(model.id):
        cause, close = "that is not how a coding agent is named", f"Write {meant}, or {meant}:MODEL."
    elif rest:
        cause, close = f"litellm has no provider {provider}", suggestion(provider, catalogue.providers())
    elif name in settings.models:
        cause, close = "it names no provider", None
    else:
        cause = "it is neither a name in [models] nor a litellm id"
        close = suggestion(name, settings.models) or suggestion(name, catalogue.model_ids())
    raise SetupError(f"{where} has {model.id!r}, but {cause}. {close or remedy}")


def _program_meant(written: str) -> str | None:
    letters = re.sub(r"[/:].*|[\W_]", "", written.lower())
    return next((name for name, each in PROGRAMS.items() if letters in (each.command, name.replace("-", ""))), None)


def complete(model: Model) -> Model:
    """Return the model with what its settings leave out filled in, as far as that is known."""
    if model.program:
        return model.model_copy(update={"family": family(model), "vision": model.vision is not False})
    listing = catalogue.listing(model.id)
    found: dict[str, object] = {field: getattr(listing, field) for field in _LISTED_FIELDS} if listing else {}
    if model.input_price is not None:
        # The user pays other prices than the listed ones, so the listed discounts do not apply either.
        found |= dict.fromkeys(_DEPENDENT_PRICES)
    if isinstance(allotted := model.params.get("num_ctx"), int) and allotted > 0:
        found["context_tokens"] = allotted  # Ollama keeps only this much, whatever the model's own limit is.
    # A provider's key goes to that provider alone, unless the settings name it.
    if model.api_base is None:
        provider = listing.provider if listing and "/" not in model.id else model.id.partition("/")[0]
        found["api_key_env"] = catalogue.key_variable(provider)
    unset = {field: value for field, value in found.items() if getattr(model, field) is None}
    return model.model_copy(update={**unset, "family": family(model)})


def _require_independent_critics(settings: Settings, authors: list[tuple[str, Model]]) -> None:
    review, critics = settings.review, named_pool(settings, Role.CRITIC)
    if len(critics) < review.critics:
        raise SetupError(
            f"review.critics is {review.critics}, but roles.critic has {counted(len(critics), 'model')}. "
            "Add models to it, or ask fewer critics."
        )
    ids = [model.id for _, model in critics]
    if review.critics > 1 and (twice := next((each for each in ids if ids.count(each) > 1), None)):
        raise SetupError(f"roles.critic has {twice} twice, but a model judges a tree once. Choose another critic.")
    if review.independence == "process":
        return
    pairs = [(critic, author, "the tdd model") for critic in critics for author in authors]
    # A lone critic's pool may hold one model at two providers, each standing in for the other.
    if review.critics > 1:
        pairs += [(first, second, "the critic") for first, second in combinations(critics, 2)]
    for (name, model), (other_name, other), part in pairs:
        if identity(model) == identity(other):
            shared, looser = f"are the same model ({identity(model)})", "process"
        elif review.independence == "family" and family(model) == family(other):
            shared, looser = f"are of the same family ({family(model)})", "model"
        else:
            continue
        raise SetupError(
            f"The critic {name} and {part} {other_name} {shared}, so the review would not be independent. "
            f'Choose another critic, or allow it with review.independence = "{looser}".'
        )


def _require_prices(models: Mapping[str, Model]) -> None:
    for name, model in models.items():
        if not model.is_priced:
            raise SetupError(f"budget.usd cannot be enforced, because {no_price(name, model)}, or remove budget.usd.")


def no_price(name: str, model: Model) -> str:
    """Say why a cap on dollars cannot hold for this model, and what would let it."""
    if model.program:
        return (
            f"scarsd cannot see what {name} costs. If your plan covers all its use, give it input_price = 0 and "
            "output_price = 0 under [models]"
        )
    return (
        f"the price of {name} is unknown. Give it input_price and output_price (dollars for a million tokens) "
        "under [models]"
    )
