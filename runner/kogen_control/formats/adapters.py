"""The stack adapters (§2.4.2, §2.4.3): `command`, `exunit` and `rails`."""

import os
import re

from kogen_control.common import read, text_of, write
from kogen_control.formats.config import CheckSpec, Config
from kogen_control.formats.findings import Finding, gnu_findings

LEDGER_FORMATTER = r"""defmodule KogenLedgerFormatter do
  use GenServer

  def init(_options), do: {:ok, System.fetch_env!("KOGEN_LEDGER_REPORT")}

  def handle_cast({:test_finished, %{tags: %{intent: tag}} = test}, report) do
    name = test.name |> Atom.to_string() |> String.replace_prefix("test ", "")
    row = ~s({"tag":#{quoted(tag)},"test":#{quoted(name)},"status":"#{status(test.state)}"}\n)
    File.write!(report, row, [:append])
    {:noreply, report}
  end

  def handle_cast(_event, report), do: {:noreply, report}

  defp status(nil), do: "passed"
  defp status({state, _detail}), do: state

  defp quoted(text), do: "\"" <> for(<<byte <- to_string(text)>>, into: "", do: escaped(byte)) <> "\""

  defp escaped(byte) when byte < 32 or byte in [?", ?\\], do: "\\u00" <> Base.encode16(<<byte>>)
  defp escaped(byte), do: <<byte>>
end
"""


class Adapter:
    """The `command` adapter, and the interface that the others refine."""

    name = "command"
    ext = ""
    homes: tuple[str, ...] = ()
    seed_dirs: tuple[str, ...] = ()
    gate_paths: tuple[str, ...] = ()
    formats: tuple[str, ...] = ("",)  # endings of the files that its formatter takes
    lints_references = False

    def __init__(self, config: Config, checkout: str) -> None:
        self.config = config
        self.checkout = checkout
        self.ext = config.acceptance.get("ext", self.ext)
        self.candidate_dir: str = config.acceptance.get("candidate_dir", "test/acceptance")
        self.timeout_ms = int(config.acceptance.get("timeout_ms", 600_000))
        self.setup = config.setup
        self.acceptance_checks = config.acceptance_checks
        self.env: dict[str, str] = {}

    def source_path(self, slug: str) -> str:
        return f".kogen/acceptance/{slug}{self.ext}"

    def candidate_path(self, slug: str) -> str:
        return f"{self.candidate_dir}/{slug}{self.ext}"

    def argv(self, path: str, run_dir: str, has_mise: bool) -> list[str]:
        return [part.replace("{path}", path) for part in self.config.acceptance["run"]]

    def unavailable(self, output: str) -> bool:
        return False

    def formatter(self) -> list[str] | None:
        return None

    def findings(self, output: str) -> list[Finding]:
        return gnu_findings(output)

    def item_outputs(self, output: str, tests: dict[str, list[str]]) -> dict[str, str]:
        """Each item's share of the output: the lines up to one that names it, or else the lines left over."""
        shares: dict[str, str] = {}
        pending: list[str] = []
        for line in output.splitlines(keepends=True):
            pending.append(line)
            if named := [item for item in re.findall(r"(?<![A-Za-z0-9])A\d+", line) if item in tests]:
                shares[named[0]], pending = shares.get(named[0], "") + "".join(pending), []
        return {item: shares.get(item, "".join(pending)) for item in tests}


class ExUnit(Adapter):
    name = "exunit"
    ext = "_test.exs"
    homes = ("MIX_HOME", "HEX_HOME")
    seed_dirs = ("deps", "_build")
    formats = (".ex", ".exs")
    lints_references = True

    def argv(self, path: str, run_dir: str, has_mise: bool) -> list[str]:
        formatter = f"{run_dir}/ledger_formatter.ex"
        write(formatter, LEDGER_FORMATTER.encode())
        quoted = re.sub(r'["\\#]', r"\\\g<0>", formatter)
        return [
            *(["mise", "exec", "--"] if has_mise else []),
            *("elixir", "-e", f'Code.require_file("{quoted}")', "-S", "mix", "test"),
            *("--formatter", "KogenLedgerFormatter", "--formatter", "ExUnit.CLIFormatter", path),
        ]

    def unavailable(self, output: str) -> bool:
        missing = r"(?i)(?<![\w./])(erl|elixir|mix)['’\"]?: (command )?(not found|no such file)"
        return any(re.search(missing, line) for line in output.split("\n", 20)[:20])

    def formatter(self) -> list[str]:
        for check in self.config.checks:
            if "format" in check.argv and "--check-formatted" in check.argv:
                return [part for part in check.argv if part != "--check-formatted"]
        return ["mix", "format"]

    def findings(self, output: str) -> list[Finding]:
        output = re.sub(r"\x1b\[[0-9;]*m", "", output)
        found = gnu_findings(output)
        for name, path, line, why in re.findall(r"(?m)^ +\d+\) \w+ (.+) \(\S+\)\n +(\S+):(\d+)\n +(.*)", output):
            found.append(Finding(path, "exunit/test", why, name, int(line)))
        diagnostic = r"(?m)^ *(error|warning): (.+)\n(?: *\d* *│.*\n)* *(?:└─ )?([^\s:]+\.exs?):(\d+)"
        for severity, why, path, line in re.findall(diagnostic, output):
            found.append(Finding(path, f"compiler/{severity}", why, line=int(line), severity=severity))
        for error, path, line in re.findall(r"(?m)^\*\* \((\w+Error)\) .*?([^\s:]+\.exs?):(\d+)", output):
            found.append(Finding(path, "compiler/error", error, line=int(line)))
        for kind, why, path, line in re.findall(r"(?m)^┃ \[([A-Z])\] \S+ (.+)\n(?:┃.*\n)*?┃ +(\S+?):(\d+)", output):
            found.append(Finding(path, f"credo/{kind}", why, line=int(line)))
        if "--check-formatted" in output:
            for path in re.findall(r"(?m)^(?: +\* )?(\S+\.exs?)$", output):
                found.append(Finding(path, "format/mix", "not formatted"))
        return found

    def item_outputs(self, output: str, tests: dict[str, list[str]]) -> dict[str, str]:
        blocks = re.split(r"(?m)^(?= +\d+\) )", output)[1:]
        return {
            item: "".join(block for block in blocks if any(f"test {name} (" in block for name in names))
            if names
            else output
            for item, names in tests.items()
        }


class Rails(Adapter):
    name = "rails"
    ext = "_test.rb"
    seed_dirs = ("vendor/cache",)
    gate_paths = ("Gemfile", "Gemfile.lock", "bin/rails", ".standard.yml", ".rubocop.yml")
    formats = (".rb",)

    def __init__(self, config: Config, checkout: str) -> None:
        super().__init__(config, checkout)
        self.setup = self.setup or [CheckSpec("bundle", ["bundle", "install", "--local"], 600_000)]
        self.acceptance_checks = self.acceptance_checks or [CheckSpec("syntax", ["ruby", "-c", "{path}"], 120_000)]
        self.env = {"RAILS_ENV": "test", "BUNDLE_CACHE_PATH": "vendor/cache"}

    def argv(self, path: str, run_dir: str, has_mise: bool) -> list[str]:
        return ["bundle", "exec", "rails", "test", path]

    def formatter(self) -> list[str] | None:
        gemfile = text_of(read(f"{self.checkout}/Gemfile") or b"")
        for gem, program in (("standard", "standardrb"), ("rubocop", "rubocop")):
            if re.search(rf"""(?m)^\s*gem\s+["']{gem}["']""", gemfile):
                return ["bundle", "exec", program, "-a"]
        return None

    def findings(self, output: str) -> list[Finding]:
        found = gnu_findings(output)
        for name, path, line, why in re.findall(r"(?m)^Failure:\n(\S+) \[(\S+):(\d+)\]:\n(.*)", output):
            found.append(Finding(path, "minitest/test", why, name, int(line)))
        lint = r"(?m)^ *(\S+\.rb):(\d+):(\d+): (?:[A-Z]: )?(?:\[Correctable\] )?(\w+/\w+): (.*)"
        for path, line, column, cop, why in re.findall(lint, output):
            found.append(Finding(path, f"rubocop/{cop}", why, "", int(line), int(column)))
        return found


def adapter_for(config: Config, checkout: str) -> Adapter:
    is_rails = os.path.isfile(f"{checkout}/Gemfile") and os.path.isfile(f"{checkout}/config/application.rb")
    name = config.acceptance.get("adapter", "rails" if is_rails else "exunit")
    adapters: dict[str, type[Adapter]] = {"command": Adapter, "exunit": ExUnit, "rails": Rails}
    return adapters[name](config, checkout)
