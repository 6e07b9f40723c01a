"""A review as a conversation in the terminal. Changes add up to one decision, which `approve` sends."""

from contextlib import suppress

from evoke import Result
from evoke.cli.editor import edited
from evoke.cli.terminal import Screen
from evoke.cli.views.review import describe_decision, show_candidate, show_request
from evoke.state.errors import InputError
from evoke.state.review import Decision, Gate, ShownCandidate

CHANGES: dict[Gate, dict[str, str]] = {
    "candidates": {
        "pick ID...": "measure these in place of the suggested ones",
        "reject ID...": "never measure these",
        "edit ID": "change a candidate in $EDITOR",
        "add [TEXT]": "add a prompt of your own; with no text, in $EDITOR",
        "show ID": "a candidate's whole text, and every failure behind it",
    },
    "selector": {
        "pin ROW...": "show these rows to the author",
        "drop ROW...": "leave these rows out of the search",
        "correct ROW ANSWER": "give a row its right answer",
        "show": "more of the rows",
    },
}
ALWAYS = {
    "guidance TEXT": "advice that the author remembers",
    "clear": "forget the changes made here",
    "approve": "go on, with those changes (or just a)",
    "off": "go on, with no more reviews",
    "finish": "end the search now, and give the verdict",
    "later": "leave the run waiting",
}
ENDINGS: dict[str, dict[str, bool]] = {"approve": {}, "off": {"stop_reviewing": True}, "finish": {"finish": True}}


class Conversation:
    def __init__(self, screen: Screen, waiting: Result) -> None:
        assert waiting.review
        self._screen, self._request, self._best = screen, waiting.review, waiting.instructions
        self._commands = CHANGES[self._request.at] | ALWAYS
        self._draft = Decision(request=self._request.id)
        with suppress(ImportError):  # it gives input() line editing, where there is one
            import readline  # noqa: F401
        show_request(screen, self._request)
        screen.say()
        screen.table(self._commands.items())

    def decide(self) -> Decision | None:
        """None leaves it for later. The changes are kept, so a refused decision can be mended."""
        while True:
            self._screen.heading(describe_decision(self._draft, self._request))
            try:
                word, _, rest = input("review> ").strip().partition(" ")
                word = {"a": "approve", "keep": "pick", "q": "later", "quit": "later"}.get(word.lower(), word.lower())
                if word == "later":
                    return None
                if word in ENDINGS:
                    if rest:
                        raise InputError(f"{word} takes nothing after it. Make any changes first.")
                    return self._draft.replace(**ENDINGS[word])
                if word in (usage.split()[0] for usage in self._commands):
                    self._draft = self._changed(word, rest.strip())
                else:
                    self._screen.table(self._commands.items())
            except InputError as error:
                self._screen.say(str(error), "red")
            except (EOFError, KeyboardInterrupt):
                self._screen.say()
                return None

    def _changed(self, word: str, rest: str) -> Decision:
        draft, items = self._draft, rest.replace(",", " ").split()
        first, _, text = rest.partition(" ")
        match word:
            case "clear":
                return Decision(request=self._request.id)
            case "show" if self._request.at == "selector":
                show_request(self._screen, self._request, most_rows=None)
            case "show":
                show_candidate(self._screen, self._candidate(rest), whole=True)
            case "add":
                return draft.replace(add=[*draft.add, self._own_prompt(rest)])
            case _ if not items or (word == "correct" and not text):
                raise InputError(f"Write: {next(usage for usage in self._commands if usage.startswith(word))}")
            case "guidance":
                return draft.replace(guidance=rest)
            case "pick":
                ids = [self._candidate(item).id for item in items]
                return draft.replace(keep=ids, reject=[each for each in draft.reject if each not in ids])
            case "reject":
                ids = [self._candidate(item).id for item in items]
                keep = draft.keep and [each for each in draft.keep if each not in ids]
                edit = {key: text for key, text in draft.edit.items() if key not in ids}
                return draft.replace(keep=keep, edit=edit, reject=list(dict.fromkeys(draft.reject + ids)))
            case "edit":
                chosen = self._candidate(rest)
                edit = draft.edit | {chosen.id: edited(draft.edit.get(chosen.id, chosen.instruction))}
                return draft.replace(edit=edit, reject=[each for each in draft.reject if each != chosen.id])
            case "correct":
                return draft.replace(correct=draft.correct | {_row(first): text.strip()})
            case _:
                return draft.replace(**{word: list(dict.fromkeys([*getattr(draft, word), *map(_row, items)]))})
        return draft

    def _candidate(self, key: str) -> ShownCandidate:
        offered = {each.id: each for each in self._request.candidates}
        if key not in offered:
            raise InputError(f"Name one of the candidates: {', '.join(offered) or 'there are none'}.")
        return offered[key]

    def _own_prompt(self, rest: str) -> dict[str, str]:
        name, text = next(iter(self._best)), rest
        if len(self._best) > 1:
            name, _, text = rest.partition(" ")
            if name not in self._best:
                raise InputError(f"Write: add NAME [TEXT], where NAME is one of {', '.join(self._best)}.")
        return {name: text.strip() or edited(self._best[name])}


def _row(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"{text!r} is not a row's number.") from None
