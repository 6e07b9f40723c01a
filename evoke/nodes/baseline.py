"""Before the first round: induce a starting prompt if there is none, and see where it stands."""

from evoke.nodes import requests
from evoke.nodes.admission import refusal
from evoke.nodes.evaluator import compare
from evoke.nodes.frugal.observing import first_block
from evoke.nodes.memory import end_round
from evoke.nodes.parsing import read_edit
from evoke.nodes.session import Session
from evoke.state.candidate import MAIN, Prompt
from evoke.state.errors import Paused
from evoke.state.search import START, Search

TEMPLATE = """\
Someone followed one instruction and turned each input below into the correct answer beside it. Work out what \
that instruction was, and write it so that a language model could handle new inputs the same way, in the same \
answer format.

{examples}

Reply in this form:
<instruction>the instruction</instruction>"""
PAIRS_SHOWN = 8
ATTEMPTS = 4


async def baseline(search: Search, session: Session) -> None:
    if START not in search.candidates:
        await _induce(search, session)
    # A branch comes through here too, when it brings a prompt of its own or changes how prompts score.
    induced = [key for key, each in search.candidates.items() if each.origin == "induced"]
    if session.settings.race:
        search.update(block=first_block(search, session))
    await compare(search, session, [START, *induced, *search.parents])
    search.update(parents=search.parents or [search.best])
    end_round(search, session)


async def _induce(search: Search, session: Session) -> None:
    rows, draw = list(session.rows.values()), session.random("induction")
    template = session.settings.role_prompts.get("induction", TEMPLATE)
    for attempt in range(ATTEMPTS):
        asked = []
        for sample in range(session.settings.inductions):
            pairs = draw.sample(rows, min(PAIRS_SHOWN, len(rows)))
            shown = requests.examples([(row, None) for row in pairs], requests.examples_room(session, "author"))
            asked.append((requests.fill(template, examples=shown), ("induction", attempt, sample)))
        for (request, _), reply in zip(asked, await session.gateway.ask("author", asked), strict=True):
            edit = None if reply.problem else read_edit(reply.text, request, "")
            if edit and not refusal(session, prompts := {MAIN: Prompt(instruction=edit[1])}):
                search.add(prompts, "induced")
        if search.candidates:
            return
    raise Paused("The author could not induce an instruction. Start again with --prompt, or a stronger --author-model.")
