"""One real run of each kind that the report has to show, against the loopback server."""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import evoke
from benchmarks.simulated_llm import SEED_PROMPT, TICKET
from evoke.state.candidate import MAIN, Prompt
from tests.server import Server, error

MARKUP = (
    """</script></textarea><!--<script>window.ran = 1</script><img src=x onerror="window.ran = 1">'"&amp;{{ 7*7 }}"""
)
ESCAPES = "\x1b[31mred\x1b]0;title\x07\u202e"
UNBROKEN = "w" * 300
AWKWARD = f"{MARKUP} {ESCAPES} {UNBROKEN}"
AWKWARD_AS_SHOWN = f"{MARKUP} ⟨U+001B⟩[31mred⟨U+001B⟩]0;title⟨U+0007⟩⟨U+202E⟩ {UNBROKEN}"
KINDS = (
    "finished",
    "paused",
    "unstarted",
    "awaiting_review",
    "no_gain",
    "judged",
    "several_prompts",
    "branched",
    "demonstrated",
    "awkward",
)


def _number(ticket):
    return int(TICKET.search(ticket)[1])


@dataclass
class Runs:
    server: Server
    store: Path

    def start(self, name, rows=60, task=None, **options):
        task = task or evoke.Task.from_rows(self.server.rows(rows), instruction=SEED_PROMPT)
        usual = {"preset": "paper", "rounds": 2, "hard_rows": 6, "base_url": self.server.url, "store": self.store}
        return evoke.optimize(task, "openai:test", name=name, **usual | options)

    def finished(self):
        result = self.start("finished", rows=120, price=(0.25, 2), rounds=3)
        return result.replace(suspects=[each.row for each in result.held_out[:3]])  # so short a run finds none

    def paused(self):
        def out_of_credit(call):
            if len(self.server.sent("author")) > 4:
                return error(429, "You have no credit left.", "insufficient_quota")
            return None

        self.server.script = out_of_credit
        return self.start("paused")

    def unstarted(self):
        task = evoke.Task.from_rows(self.server.rows(60))
        return evoke.Run("unstarted", self.store).create(task, "openai:test", base_url=self.server.url).result()

    def awaiting_review(self):
        def first_round_only(request):
            first, second, *_ = (each.id for each in request.candidates)
            return evoke.Decision(keep=[first], reject=[second], guidance="Be brief.") if request.round == 1 else None

        return self.start("awaiting-review", review=True, on_review=first_round_only)

    def no_gain(self):
        self.server.script = lambda call: "billing" if call.role == "student" else None
        return self.start("no-gain", preset="frugal", rounds=None)

    def judged(self):
        def script(call):
            if call.role == "judge":
                return "Too curt.\nRating: 7" if "sorry" in call.text else "No apology.\nRating: 4"
            if call.role == "author":
                return "<edits>Asked for an apology.</edits><instruction>Answer the ticket. Apologize.</instruction>"
            return ("We are sorry." if "Apologize" in call.text else "Noted.") if call.role == "student" else None

        self.server.script = script
        rows = [{"text": row["text"]} for row in self.server.rows(30)]
        task = evoke.Task.from_rows(rows, instruction="Answer the ticket.", rubric="The reply is kind.")
        return self.start("judged", task=task, rounds=1, judge_model="openai:judge")

    def several_prompts(self):
        world = self.server.world

        def app(prompts, inputs):
            return world.answer("\n".join(prompts.values()), _number(inputs["text"]))

        prompts = {"classify": SEED_PROMPT, "check": "Check the label, and correct it if it is wrong."}
        task = evoke.Task.from_rows(self.server.rows(60), instruction=prompts, program=app)
        return self.start("several-prompts", task=task)

    def branched(self):
        self.start("trunk", rounds=1)
        return evoke.Run("trunk", self.store).branch("branched", round=1, rounds=2).resume()

    def demonstrated(self):
        """Only solved examples help, so the best prompt has some."""

        def script(call):
            if call.role == "student":
                taught = len(call.body["messages"]) > 2
                return self.server.world.ticket(_number(call.body["messages"][-1]["content"])).label if taught else "?"
            return None

        self.server.script = script
        return self.start("demonstrated", preset="frugal", price=(0.25, 2))

    def awkward(self):
        """Markup, terminal escapes and a long word in every text that a user or a model supplies."""
        better = "Better: say yes whenever the input leaves any room for it. " * 4

        def script(call):
            if call.role == "author":
                return f"<edits>{AWKWARD}</edits><instruction>{better}\n{AWKWARD}</instruction>"
            return ("yes" if "Better" in call.text else f"Well {AWKWARD}") if call.role == "student" else None

        self.server.script = script
        rows = [{MARKUP: f"{number} {AWKWARD}", "label": "yes" if number % 4 else AWKWARD} for number in range(30)]
        task = evoke.Task.from_rows(rows, target="label", instruction=f"Sort.\r\n{AWKWARD}", metric="label")
        return self.start("awkward", task=task, review=True, on_review=lambda _: evoke.Decision(guidance=AWKWARD))


def enlarged(result, candidates=500, rows=10_000):
    """A finished run's own candidates and held-out rows, repeated. Each candidate adds a line to the one before."""
    history = result.history[:1]
    for number, each in zip(range(1, candidates), cycle(result.history[1:])):
        lines = [*history[-1].instruction.splitlines()[-100:], f"Rule {number}: {each.edits}"]
        prompts = {MAIN: Prompt(instruction="\n".join(lines))}
        history.append(each.replace(id=f"c{number}", parents=(history[-1].id,), round=1 + number // 4, prompts=prompts))
    held_out = [
        each.replace(row=each.row.replace(id=number, text=f"{each.row.text} (copy {number})"))
        for number, each in zip(range(1, rows + 1), cycle(result.held_out))
    ]
    return result.replace(history=history, held_out=held_out, best=history[-1].id, prompts=history[-1].prompts)
