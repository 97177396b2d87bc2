"""What every forge's adapter does alike. Each of the forges is a tracker too."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping

from scarsd.contracts.settings import Service
from scarsd.contracts.text import clipped, printable
from scarsd.trackers.adapters.tracker import TrackerAdapter, create_once
from scarsd.trackers.descriptions import EDITED, replacement, signed
from scarsd.trackers.errors import Forbidden, NotFound
from scarsd.trackers.inert import inert_title
from scarsd.trackers.names import site
from scarsd.trackers.posts import Post, TeamMarkdown, as_markdown, fitted
from scarsd.trackers.protocols import LOG_CHARACTERS, STATUS_NAME, Check, Pull, State, TrustedRemarks
from scarsd.trackers.remote import Remote, basic_credentials
from scarsd.trackers.trust import RawComment
from scarsd.workspace.git.repository import Repository

_DESCRIPTION_LENGTH = 140  # GitHub's limit, and the lowest.


class ForgeAdapter(TrackerAdapter):
    def __init__(self, service: Service, headers: Mapping[str, str], git_user: str, token: str) -> None:
        credentials = basic_credentials(f"{git_user}:{token}")
        super().__init__(service, headers, [token, credentials])
        self._remote = Remote(f"{site(service)}/{service.project}.git", credentials, service, self.client.hide)

    def fetch(self, repo: Repository, branch: str) -> str | None:
        return self._remote.fetch(repo, branch)

    def check_push(self, repo: Repository, branch: str, commit: str) -> None:
        self._remote.check_push(repo, branch, commit)

    def push(self, repo: Repository, branch: str, commit: str, *, last_pushed: str | None) -> None:
        self._remote.push(repo, branch, commit, last_pushed)

    def open_pull(self, branch: str, base: str, title: str, body: Post) -> Pull:
        text = as_markdown(fitted(body, self._fits))

        def adopt() -> Pull | None:
            # The title is left alone, since people edit it.
            if (number := self._open_number(branch)) is None:
                return None
            if new := replacement(self._body(number), text):
                return self._set_body(number, new)
            self.reply(number, [block for block in body if not isinstance(block, TeamMarkdown)], once=text)
            theirs = self._body(number)
            return self.pull(number) if EDITED in theirs else self._set_body(number, f"{EDITED}\n\n{theirs}")

        return create_once(adopt, lambda: self._create_pull(branch, base, inert_title(title) or branch, signed(text)))

    def set_status(self, commit: str, state: State, description: str) -> None:
        self._set_status(commit, state, inert_title(description, _DESCRIPTION_LENGTH))

    def checks(self, pull: Pull) -> list[Check]:
        return [check for check in self._checks(pull) if check.name != STATUS_NAME]

    def log(self, pull: Pull, check: Check) -> str:
        why = f"{self._service.title} has no log of this check."
        try:
            if path := self._log_path(pull, check):
                text = self.client.tail(path, f"read the log of {check.name}", LOG_CHARACTERS)
                if text.strip():
                    return printable(text)
        # Logs expire, and the failure is still worth reporting.
        except (NotFound, Forbidden) as error:
            why = str(error)
        return printable(f"{clipped(check.summary, LOG_CHARACTERS)}\n[{why}]").strip()

    def remarks(self, number: int) -> TrustedRemarks:
        return self._trusted([*self._conversation(number), *self._reviews(number)])

    def reply(self, number: int, post: Post, *, once: str) -> None:
        self._post_once(post, once, lambda: self._conversation(number), lambda marked: self._add_reply(number, marked))

    def _conversation(self, number: int) -> Iterable[RawComment]:
        """On GitHub and Gitea, a pull request is an issue too."""
        return self._comments(str(number))

    def _add_reply(self, number: int, post: Post) -> None:
        self._add_comment(str(number), post)

    @abstractmethod
    def default_branch(self) -> str: ...

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def _open_number(self, branch: str) -> int | None:
        """The open pull request from this branch of the project itself. A fork may have a branch of the same name."""

    @abstractmethod
    def _create_pull(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    @abstractmethod
    def _body(self, number: int) -> str: ...

    @abstractmethod
    def _set_body(self, number: int, body: str) -> Pull: ...

    @abstractmethod
    def _set_status(self, commit: str, state: State, description: str) -> None: ...

    @abstractmethod
    def _checks(self, pull: Pull) -> Iterable[Check]: ...

    @abstractmethod
    def _log_path(self, pull: Pull, check: Check) -> str | None: ...

    @abstractmethod
    def _reviews(self, number: int) -> Iterable[RawComment]:
        """Reviews and their comments, where they are kept apart from the conversation."""

    def _find_project(self) -> object:
        return self.default_branch()
