"""Project resolution (§1.6): the checkout, its origin, the base branch, the state root and the provider."""

import os
import re

from kogen_control.common import Failure, bytes_of, kogen_home, sha256, warn
from kogen_control.custody.git import Repo, git
from kogen_control.formats import accounts
from kogen_control.formats.adapters import adapter_for
from kogen_control.formats.config import Config


class Project:
    def __init__(self, options: dict[str, str]) -> None:
        given = os.path.abspath(options.get("--project", ""))
        if not os.path.isdir(given):
            raise Failure("environment/project_unavailable", given)
        found = git(["rev-parse", "--show-toplevel", "--git-common-dir", "--show-object-format"], given)
        if found.code:
            raise Failure("environment/not_a_git_repo", given)
        top, git_dir, object_format = found.text.split("\n")
        self.checkout = os.path.realpath(top)
        self.local = Repo(os.path.realpath(os.path.join(given, git_dir)), object_format)
        self.state_root = f"{kogen_home()}/workspaces/{state_key(self.checkout)}"

        choices = accounts.load()
        self.provider = accounts.provider_for(choices, self.checkout)
        self.config = Config(self.checkout, self.provider)
        self.account = accounts.account_for(choices, self.provider, self.checkout, self.config.account)
        self.adapter = adapter_for(self.config, self.checkout)

        self.origin_path = self._origin_path(options.get("--origin"))
        self.origin = self._open_origin()
        self.base, self.base_sha = self._base(options.get("--base") or self.config.base)

    def _origin_path(self, option: str | None) -> str:
        if option:
            return os.path.realpath(option)
        url = git(["config", "--get", "remote.origin.url"], self.checkout).text
        url = re.sub(r"^file://(localhost)?(?=/)", "", url)
        if url and not re.match(r"[^/]*:", url):
            path = os.path.realpath(os.path.join(self.checkout, os.path.expanduser(url)))
            if os.path.exists(f"{path}/HEAD") or os.path.exists(f"{path}/.git"):
                return path
        return self.checkout

    def _open_origin(self) -> Repo:
        path = self.origin_path
        if path == self.checkout:
            return self.local
        for git_dir in (f"{path}/.git", path):
            if os.path.isfile(f"{git_dir}/HEAD") and os.path.isdir(f"{git_dir}/objects"):
                return Repo(git_dir, self.local.object_format)
        if not os.path.isfile(f"{path}/.git"):
            raise Failure("environment/not_a_git_repo", path)
        common = git(["rev-parse", "--git-common-dir"], path).checked()
        return Repo(os.path.realpath(os.path.join(path, common)), self.local.object_format)

    def _base(self, named: str | None) -> tuple[str, str]:
        refs = self.origin.refs("refs/heads", "refs/remotes/origin/HEAD")
        if not named and self.origin is self.local and "refs/remotes/origin/HEAD" in refs:
            named = refs["refs/remotes/origin/HEAD"].target.removeprefix("refs/remotes/origin/")
        if not named and self.origin is not self.local:
            named = next((name.removeprefix("refs/heads/") for name, ref in refs.items() if ref.is_head), None)
        named = named or git(["branch", "--show-current"], self.checkout).text
        if not named:
            raise Failure("environment/base_unavailable", "no base is configured and no branch is checked out")
        if f"refs/heads/{named}" not in refs:
            raise Failure("environment/base_unavailable", f"branch {named} does not exist in {self.origin_path}")
        return named, refs[f"refs/heads/{named}"].sha

    def tip(self) -> str:
        """Where the base branch is now; `base_sha` is where it was when the command started."""
        return self.origin.run("rev-parse", "--verify", f"refs/heads/{self.base}").checked()

    def identity(self, part: str = "AUTHOR") -> str | None:
        """The user's git identity with the time now, as it goes in a commit."""
        found = git(["var", f"GIT_{part}_IDENT"], self.checkout)
        return None if found.code else found.text

    def warn_of_committed_account(self) -> None:
        """§1.8."""
        if self.config.account and self.provider == "chatgpt":
            warn(
                "kogen: moved: account in .kogen/project.yaml; "
                "use kogen provider use chatgpt --as <label> --project <checkout>"
            )


def state_key(checkout: str) -> str:
    """§2.7."""
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", os.path.basename(checkout))[:40]
    return f"{name}-{sha256(bytes_of(checkout))[:10]}"
