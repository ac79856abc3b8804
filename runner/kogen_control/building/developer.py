"""The builder's conversation (§3.6): turns, tools, `finish`, the restorer and context checkpoints (§4.9.6)."""

import copy

from kogen_control.building.job import Bench
from kogen_control.common import Failure, compact, digest
from kogen_control.provider.clock import Wall, WallReached
from kogen_control.provider.sse import Reply
from kogen_control.provider.tools import Toolbox
from kogen_control.provider.wire import Conversation, user

TURN_CAP = 60
NOTE_AT_TURN = (TURN_CAP * 4 + 4) // 5
RESTORES_ALLOWED = 3

KEEP_GOING = (
    "Continue the entire approved Intent with the next useful tool call. Brief progress text does not finish the "
    "Build; call finish alone with {} when implementation and targeted verification are complete."
)
FINISH_TAKEN = "Completion requested. Kogen will run the gate."
FINISH_MISUSED = (
    "finish requires an empty object and must be the only tool call. "
    "Continue implementing, then call finish alone with {}."
)
FINISH_EMPTY = "Kogen found no changed files. Make the requested change before claiming done."
RESTORED = (
    "You changed {}; acceptance tests and the Intent are read-only and have been restored. "
    "Make the implementation satisfy them."
)
TURNS_NOTE = "System note: {} turns remain. Run the targeted tests now and finish the smallest complete change."
REPAIR = "Kogen's controller reported this failure. Continue the same session and fix it:\n\n"
CHECKPOINT = "Continuation of the same approved Build.\n\n"
SUMMARIZE = "Write a checkpoint for a fresh context: what you found, what you changed, and what remains."


class Developer:
    def __init__(self, bench: Bench, talk: Conversation) -> None:
        self.bench = bench
        self.job = bench.job
        self.talk = talk
        self.tools = Toolbox(bench.site, talk.tools, protected=bench.guard.expected)
        self.start_tree = bench.workspace.tree()
        self.turns = 0
        self.restores = 0
        self.refused_empty = False

    def develop(self, wall: Wall, capped: bool = True) -> str:
        """Take turns until `done`, `turn_cap`, `wall_cap` or `protected_restore_limit`."""
        while not capped or self.turns < TURN_CAP:
            try:
                self.checkpoint_if_due(wall)
                if self.turns == NOTE_AT_TURN and capped:
                    self.talk.tell(TURNS_NOTE.format(TURN_CAP - self.turns))
                reply = self.job.client.respond(self.talk, wall)
            except WallReached:
                return "wall_cap"
            self.turns += 1
            if self.act_on(reply):
                return "done"
            if capped and self.restores > RESTORES_ALLOWED:
                return "protected_restore_limit"
        return "turn_cap"

    def act_on(self, reply: Reply) -> bool:
        """Answer a reply, and say whether it was an accepted done claim."""
        talk, calls = self.talk, reply.calls
        if not calls:
            talk.tell(KEEP_GOING)
            return False
        if len(calls) == 1 and calls[0].name == "finish" and not calls[0].arguments:
            refuse = not self.refused_empty and self.bench.workspace.tree() == self.start_tree
            self.refused_empty |= refuse
            talk.answer(calls[0].id, FINISH_EMPTY if refuse else FINISH_TAKEN)
            return not refuse
        for call in calls:
            talk.answer(call.id, FINISH_MISUSED if call.name == "finish" else self.tools.run(call))
        for path in self.bench.guard.restore():
            self.restores += 1
            self.job.run.event("protected_restored", rung=talk.rung, path=path)
            talk.tell(RESTORED.format(path))
        return False

    def checkpoint_if_due(self, wall: Wall) -> None:
        """Replace a history that has outgrown `build.context_bytes` with the first message and a summary."""
        talk, limit = self.talk, self.job.config.context_bytes
        if not limit or not self.turns or len(compact(talk.items)) <= limit:
            return
        summarizer = copy.copy(talk)
        summarizer.stage, summarizer.tools, summarizer.epoch = "checkpoint", (), f"checkpoint-{self.turns}"
        summarizer.items = [*talk.items, user(SUMMARIZE)]
        reply = self.job.client.respond(summarizer, wall)
        history = [talk.items[0], user(CHECKPOINT + reply.text)]
        if reply.calls or not reply.text.strip() or len(compact(history)) > limit:
            raise Failure("provider/continuation_failed", "The context checkpoint was invalid, empty or too large.")
        talk.items, talk.epoch = history, digest(history[1])
        self.job.run.event(
            "context_continued", rung=talk.rung, turn=self.turns, epoch=talk.epoch, checkpoint=reply.text
        )
