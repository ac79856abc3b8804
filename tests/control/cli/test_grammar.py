import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_control.cli.grammar import TREE, Answer, parse

TOKENS = ["x", "grok", "abcdef", "-", "--", "--json", "--watch", "--by", "--as=a", "--base=b", "--force=1", "-x", ""]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([*TREE, "", "intent", "help"]), st.lists(st.sampled_from(TOKENS), max_size=4))
def test_any_call_is_a_command_of_the_tree_or_an_answer(path, tokens):
    try:
        command = parse(path.split() + tokens)
    except Answer as answer:
        assert answer.text.endswith("\n")
        assert answer.code == (2 if answer.text.startswith("kogen") else 0)
    else:
        required, optional, options = TREE[command.path]
        assert len(required) <= len(command.arguments) <= len(required + optional)
        assert set(command.options) <= set(options)


def test_options_go_anywhere_and_the_last_one_wins():
    command = parse(["intent", "approve", "--by", "a", "--by=b=c", "--", "--base"])
    assert (command.arguments, command.options) == (["--base"], {"--by": "b=c"})


def test_version_loads_only_the_grammar():
    script = "import sys, kogen_control.main as m; sys.argv[1:] = ['version']; m.main(); print(*sys.modules)"
    version, modules = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert version.startswith("kogen ")
    assert not {"json", "subprocess", "kogen_control.common"} & set(modules.split())
