"""The user's repository. scarsd reads it and adds objects and refs, and never touches its index or its files."""

import io
import os
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, Self

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import storable
from scarsd.storage.state_dir import StateDir
from scarsd.workspace.git.program import GitError, join_names, run_git, split_names, start_of_git_output

__all__ = ["Change", "GitError", "Repository"]

_IDENTITY = {
    "GIT_AUTHOR_NAME": "scarsd",
    "GIT_AUTHOR_EMAIL": "scarsd@localhost",
    "GIT_COMMITTER_NAME": "scarsd",
    "GIT_COMMITTER_EMAIL": "scarsd@localhost",
}
_FIXED_DATE = {"GIT_AUTHOR_DATE": "946684800 +0000", "GIT_COMMITTER_DATE": "946684800 +0000"}
_NO_PROMPTS = {"SSH_ASKPASS_REQUIRE": "never", "GPG_TTY": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
_SIGNING_S = 10
_DIFF = ("diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_OBJECT_ID = re.compile("[0-9a-f]{40,64}")
_GIT_CRYPT = re.compile(rb"^[^#\n]*\sfilter=git-crypt\b", re.MULTILINE)


@dataclass(frozen=True)
class Change:
    path: str
    status: Literal["A", "M", "D"]
    added: int
    removed: int


@dataclass(frozen=True)
class Repository:
    """Paths are relative to `root`. One that is not UTF-8 holds surrogates, as in `os.listdir`."""

    root: Path
    common: Path

    @classmethod
    def discover(cls, folder: Path) -> Self:
        args = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        found = run_git(folder, args, accept=(0, 128))
        if b"not a git repository" in found.stderr:
            raise SetupError(f"{folder} is not in a git repository. Change to your project's folder, or run git init.")
        if b"work tree" in found.stderr:
            raise SetupError(f"{folder} is a bare repository or a git directory. Run scarsd in a checkout.")
        if found.returncode:
            raise GitError(f"git cannot open {folder}: {found.stderr.decode(errors='replace').strip()}")
        lines = found.stdout.splitlines()
        if len(lines) != 2:
            raise SetupError("This git is too old, or the repository's path has a line break. Use git 2.32 or later.")
        root, common = (Path(os.fsdecode(line)).resolve() for line in lines)
        return cls(root, common)

    @property
    def state(self) -> StateDir:
        return StateDir(self.common / "scarsd")

    @cached_property
    def worktrees(self) -> frozenset[Path]:
        """Every checkout that the user has of this repository."""
        links = [Path(os.fsdecode(file.read_bytes()).strip()) for file in self.common.glob("worktrees/*/gitdir")]
        main = [self.common] if self.common.name == ".git" else []
        return frozenset({self.root, *(link.parent.resolve() for link in (*main, *links) if link.is_absolute())})

    def git(self, *args: str, input: bytes | None = None, env: Mapping[str, str] | None = None) -> bytes:
        return run_git(self.root, args, input=input, env=env).stdout

    def resolve(self, rev: str) -> str | None:
        """Return the id of the commit that `rev` names."""
        if not _is_revision(rev):
            return None
        return self._line_or_none("rev-parse", "--verify", "--quiet", f"{rev}^{{commit}}", no=(1, 128))

    def tree_of(self, commit: str) -> str:
        return (_remembered_tree if _OBJECT_ID.fullmatch(commit) else _tree)(self.root, commit)

    def subtree(self, commit: str, folder: str) -> str:
        """Return the id of a folder's tree, which is the empty tree if the commit has no such folder."""
        entry = self.git("ls-tree", "-z", commit, "--", folder).split()
        return (entry[2] if entry[1:2] == [b"tree"] else self.git("mktree", input=b"")).decode().strip()

    def merge_base(self, a: str, b: str) -> str | None:
        return self._line_or_none("merge-base", a, b)

    def is_ancestor(self, a: str, b: str) -> bool:
        return self._line_or_none("merge-base", "--is-ancestor", a, b) is not None

    def commits(self, after: str, tip: str) -> list[str]:
        """List the commits that `tip` has and `after` lacks, the newest first."""
        return self._line("rev-list", tip, f"^{after}", "--").split()

    def read(self, rev: str, path: str) -> bytes | None:
        """Return a file's content. None if there is no such file."""
        if not _is_revision(rev) or "\0" in path:
            return None
        found = run_git(self.root, ("cat-file", "blob", f"{rev}:{path}"), accept=(0, 128))
        return None if found.returncode else found.stdout

    def read_many(self, commit: str, paths: Sequence[str]) -> dict[str, bytes]:
        """Read those of the files that the commit has, through one git process however many they are."""
        batch = [path for path in paths if "\n" not in path]
        request = "".join(f"{commit}:{path}\n" for path in batch).encode(errors="surrogateescape")
        reply = io.BytesIO(self.git("cat-file", "--batch", input=request) if batch else b"")
        contents = {path: self.read(commit, path) for path in paths if "\n" in path}
        for path in batch:
            if header := re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", reply.readline()):
                content = reply.read(int(header[2]) + 1)[:-1]
                contents[path] = content if header[1] == b"blob" else None
        return {path: content for path, content in contents.items() if content is not None}

    def read_through_links(self, commit: str, path: str) -> bytes | None:
        """Like `read`, but follow symbolic links. None if one leads nowhere, or out of the commit."""
        reply = self.git("cat-file", "--batch", "--follow-symlinks", input=os.fsencode(f"{commit}:{path}\n"))
        header, _, content = reply.partition(b"\n")
        return content[:-1] if re.fullmatch(rb"[0-9a-f]+ blob \d+", header) else None

    def files(self, rev: str, under: str = "") -> list[str]:
        is_fixed = not under and _OBJECT_ID.fullmatch(rev)
        return list((_remembered_files if is_fixed else _files)(self.root, rev, under))

    def changes(self, old: str, new: str) -> list[Change]:
        fields = split_names(self._compare("-z", "--raw", "--numstat", old, new, "--"))
        # Each file has two raw fields, and after all of those, one with its counts.
        raw = len(fields) // 3 * 2
        changes = []
        for header, counts in zip(fields[:raw:2], fields[raw:], strict=True):
            added, removed, path = counts.split("\t", 2)
            status: Literal["A", "M", "D"] = "A" if header[-1] == "A" else "D" if header[-1] == "D" else "M"
            changes.append(Change(path, status, int(added.replace("-", "0")), int(removed.replace("-", "0"))))
        return changes

    def diff(self, old: str, new: str, paths: Sequence[str] = (), limit: int | None = None) -> str:
        """Return a patch, or its first `limit` bytes."""
        return self._compare("--patch", old, new, "--", *paths, limit=limit).decode(errors="replace")

    def graft(self, onto: str, source: str, paths: Collection[str]) -> str:
        """Return the tree of `onto`, with `paths` as they are in `source`."""
        fields = split_names(self._compare("-z", "--raw", onto, source, "--")) if paths else []
        wanted = set(paths)
        entries = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            if path in wanted:
                _, mode, _, blob, _ = header.split()
                entries.append(f"{mode} {blob}\t{path}")
        if entries and len(entries) == len(fields) // 2:
            return self.tree_of(source)
        return self._edited(onto, entries)

    def with_files(self, onto: str, files: Mapping[str, bytes]) -> str:
        """Return the tree of `onto`, with these files added or replaced."""
        for path in files:
            if "\0" in path or {"", ".", "..", ".git"} & set(path.lower().split("/")):
                raise GitError(f"{path!r} cannot be a file in a repository. Give a plain path from its top folder.")
        listing = split_names(self.git("ls-tree", "-z", onto, "--", *files))
        executable = {entry.split("\t", 1)[1] for entry in listing if entry.startswith("100755")}
        entries = []
        for path, content in files.items():
            blob = self._line("hash-object", "-w", "--stdin", input=content)
            entries.append(f"{100755 if path in executable else 100644} {blob}\t{path}")
        return self._edited(onto, entries)

    def candidate(self, tree: str, base: str) -> str:
        """Make a commit that depends only on its tree and base, and so tells a critic nothing about its author."""
        return self._line("commit-tree", "-p", base, "-m", "Candidate", tree, env=_IDENTITY | _FIXED_DATE)

    def commit(self, tree: str, parents: Sequence[str], message: str, *, sign: bool = False) -> str:
        args = ["commit-tree", *(word for parent in parents for word in ("-p", parent)), tree]
        text = (storable(message).replace("\0", "").rstrip("\n") + "\n").encode()
        env = {} if self.author() else _IDENTITY
        if not sign:
            return self._line(*args, input=text, env=env)
        signed = run_git(self.root, [*args, "-S"], input=text, env=env | _NO_PROMPTS, timeout_s=_SIGNING_S)
        return signed.stdout.decode().strip()

    def subjects(self, commit: str, count: int) -> list[str]:
        """List the latest subjects in a commit's history, without those of merges."""
        args = ("log", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s", f"-{count}")
        return self.git(*args, commit, "--").decode(errors="replace").splitlines()

    def keep(self, name: str, commit: str) -> None:
        """Protect a commit from garbage collection."""
        self.git("update-ref", f"refs/scarsd/{name}", commit)

    def branch_named(self, rev: str) -> str | None:
        """Name the branch of `rev`: `main` for `main`, `origin/main`, and `HEAD` while that is checked out."""
        args = ("rev-parse", "--verify", "--quiet", "--symbolic-full-name", rev)
        ref = self._line_or_none(*args, no=(1, 128)) if _is_revision(rev) else None
        found = re.fullmatch("refs/(?:heads|remotes/[^/]+)/(.+)", ref or "")
        return found[1] if found else None

    def is_checked_out(self, branch: str) -> bool:
        return os.fsencode(f"branch refs/heads/{branch}") in self.git("worktree", "list", "--porcelain").splitlines()

    def swap_branch(self, branch: str, new: str, old: str | None) -> bool:
        """Move the branch to `new` if it is at `old`, or create it if `old` is None. False if it was not so."""
        ref = f"refs/heads/{branch}"
        if self.is_checked_out(branch):
            raise SetupError(f"The branch {branch} is checked out, so scarsd will not move it. Switch to another.")
        try:
            self.git("update-ref", "--no-deref", "-m", "scarsd: deliver", ref, new, old or "")
        except GitError as error:
            if self.resolve(ref) != old:
                return False
            if clash := re.search(r"'refs/heads/(\S+)' exists; cannot create", str(error)):
                raise SetupError(
                    f"The branch {clash[1]} is in the way of {branch}. Rename it: git branch -m {clash[1]} NEW-NAME"
                ) from None
            raise
        return True

    def email(self) -> str | None:
        return self._line_or_none("config", "user.email") or None

    def author(self) -> str | None:
        """Return `Name <email>` as git writes it in a commit, if the user has told git both."""
        if not (self._line_or_none("config", "user.name") and self.email()):
            return None
        ident = self._line_or_none("var", "GIT_AUTHOR_IDENT", no=(128,))
        return ident.rsplit(" ", 2)[0] if ident else None

    def is_set(self, key: str) -> bool:
        """Whether the user has turned on one of git's switches, whatever scarsd overrides it with."""
        lines = self._line_or_none("config", "--type=bool", "--show-scope", "--get-all", key, no=(1, 128)) or ""
        own = [line for line in lines.splitlines() if not line.startswith("command")]
        return bool(own) and own[-1].endswith("true")

    def signing_key(self) -> Path | None:
        """Return the file of the SSH key with which the user signs commits."""
        key = self._line_or_none("config", "--type=path", "user.signingkey")
        is_file = key and not key.startswith(("key::", "ssh-")) and self._line_or_none("config", "gpg.format") == "ssh"
        return self.root / key if key and is_file else None

    def is_dirty(self) -> bool:
        return bool(self.git("status", "--porcelain", "--untracked-files=normal", "--no-renames"))

    def is_ignored(self, path: str) -> bool:
        # check-ignore takes no pathspec magic, not even "literal". The "./" keeps a leading colon from being magic.
        args = ("check-ignore", "--quiet", f"./{path}")
        return not run_git(self.root, args, env={"GIT_LITERAL_PATHSPECS": "0"}, accept=(0, 1, 128)).returncode

    def entries(self, rev: str) -> dict[str, str]:
        """Return each path's `mode type id`."""
        pairs = (entry.split("\t", 1) for entry in split_names(self.git("ls-tree", "-r", "-z", rev)))
        return {path: header for header, path in pairs}

    def submodules(self, commit: str) -> dict[str, tuple[Self, str]]:
        """Map each submodule's path to the user's clone of it and the commit that it is pinned to."""
        return self._submodules(self.entries(commit))

    def _submodules(self, entries: Mapping[str, str]) -> dict[str, tuple[Self, str]]:
        pins = {path: header.split()[2] for path, header in entries.items() if header.startswith("160000")}
        # Without a .gitmodules, no clone has more than an empty folder there.
        return {path: (self._clone_with(path, pin), pin) for path, pin in pins.items() if ".gitmodules" in entries}

    def _clone_with(self, path: str, pin: str) -> Self:
        for folder in (checkout / path for checkout in (self.root, *sorted(self.worktrees))):
            if (folder / ".git").exists() and (clone := self.discover(folder)).resolve(pin):
                return clone
        raise SetupError(
            f"The submodule {storable(path)} is pinned to {pin[:12]}, which your checkout does not have. "
            "Fetch it: git submodule update --init --recursive && git submodule foreach --recursive git fetch"
        )

    def refuse_unsupported(self, commit: str) -> None:
        """Refuse a commit of which a checkout would lack something."""
        entries = self.entries(commit)
        for clone, pin in self._submodules(entries).values():
            clone.refuse_unsupported(pin)
        for path in (path for path in entries if path.rpartition("/")[2] == ".gitattributes"):
            attributes = self.read(commit, path) or b""
            if _GIT_CRYPT.search(attributes):
                raise SetupError(
                    f"{storable(path)} stores files through git-crypt, whose content scarsd cannot "
                    "check out. Pass --base with a commit that holds them as ordinary files."
                )
        if any((self.common / "objects/pack").glob("*.promisor")):
            objects = self.git("rev-list", "--objects", "--no-walk", "--missing=print", commit)
            if b"\n?" in objects:
                raise SetupError(f"This partial clone lacks files of {commit[:12]}. Check it out once, in full.")

    @property
    def without_attributes(self) -> dict[str, str]:
        """The environment of a git that runs among the objects, with no .gitattributes in a folder or an index."""
        objects = self.common / "objects"
        return {"GIT_DIR": str(self.common), "GIT_WORK_TREE": str(objects), "GIT_INDEX_FILE": f"{objects}/no-index"}

    def _compare(self, *args: str, limit: int | None = None) -> bytes:
        """Run diff-tree where no `-diff` attribute could hide text."""
        limit = -1 if limit is None else limit
        return start_of_git_output(self.common / "objects", (*_DIFF, *args), limit, self.without_attributes)

    def _edited(self, onto: str, entries: Sequence[str]) -> str:
        """Apply `--index-info` lines. A file replaces a folder in its way, and a folder a file."""
        if not entries:
            return self.tree_of(onto)
        with tempfile.TemporaryDirectory(prefix="scarsd-") as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            # read-tree records each folder's id, so write-tree hashes only the folders that changed.
            self.git("read-tree", onto, env=env)
            self.git("update-index", "-z", "--index-info", input=join_names(entries), env=env)
            return self._line("write-tree", "--missing-ok", env=env)

    def _line(self, *args: str, input: bytes | None = None, env: Mapping[str, str] | None = None) -> str:
        return self.git(*args, input=input, env=env).decode().strip()

    def _line_or_none(self, *args: str, no: Sequence[int] = (1,)) -> str | None:
        found = run_git(self.root, args, accept=(0, *no))
        return None if found.returncode else found.stdout.decode(errors="replace").strip()


def _files(root: Path, rev: str, under: str) -> tuple[str, ...]:
    return tuple(split_names(run_git(root, ("ls-tree", "-r", "-z", "--name-only", rev, "--", under or ".")).stdout))


def _tree(root: Path, commit: str) -> str:
    return run_git(root, ("rev-parse", "--verify", f"{commit}^{{tree}}")).stdout.decode().strip()


# An object's id always names the same files. Few lists are kept, since a large tree's is large.
_remembered_files = lru_cache(maxsize=8)(_files)
_remembered_tree = lru_cache(_tree)


def _is_revision(rev: str) -> bool:
    return bool(rev) and rev[0] not in "-^" and "\0" not in rev
