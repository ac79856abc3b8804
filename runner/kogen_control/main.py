"""The entry point (§1.1, §1.5). Help, usage errors and `version` load nothing beyond the grammar."""

import sys

from kogen_control import SPEC_COMMIT, SPEC_DATE
from kogen_control.cli.grammar import Answer, parse


def main() -> int:
    try:
        command = parse(sys.argv[1:])
    except Answer as answer:
        sys.stdout.buffer.write(answer.text.encode(errors="replace"))
        return answer.code
    if command.path == "version":
        print(f"kogen {SPEC_COMMIT} ({SPEC_DATE})")
        return 0
    from kogen_control.cli.dispatch import dispatch

    return dispatch(command)
