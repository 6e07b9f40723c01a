"""Commands that take a result away."""

import json

from evoke import Result
from evoke.cli.arguments import stored_run
from evoke.cli.exits import DONE
from evoke.cli.files import write_text
from evoke.cli.options import Options
from evoke.cli.terminal import Terminal
from evoke.state.errors import InputError


def report(options: Options, terminal: Terminal) -> int:
    from evoke.report import render

    result = stored_run(options).result()
    path = options.get("output", f"{result.run}.html")
    write_text(path, render(result))
    terminal.out.verbatim(f"Wrote {path}")
    terminal.send_json({"run": result.run, "output": path})
    return DONE


def export(options: Options, terminal: Terminal) -> int:
    result, name, path = stored_run(options).result(), options.get("prompt_name"), options.get("output")
    if name is None and len(result.prompts) > 1:
        raise InputError(f"This run has several prompts: give --prompt-name, one of {', '.join(result.prompts)}.")
    turns = any(each.demonstrations for each in result.prompts.values())
    form = options.get("format", "messages" if turns else "text")
    content = _content(result, form, name)
    if result.verdict != "improved":
        terminal.log.say(result.explanation, "yellow")
    if path:
        write_text(path, content)
        terminal.out.verbatim(f"Wrote {path} ({form})")
    elif not terminal.as_json:
        terminal.send_exactly(content)
    value = content if form == "text" else json.loads(content)
    terminal.send_json({"run": result.run, "format": form, "content": value, "output": path})
    return DONE


def _content(result: Result, form: str, name: str | None) -> str:
    if form == "text":
        return result.to_text(name)
    if form == "messages":
        return json.dumps(result.to_messages(prompt=name), indent=2, ensure_ascii=False) + "\n"
    from langchain_core.load import dumps

    return dumps(result.to_chat_prompt(name), pretty=True) + "\n"
