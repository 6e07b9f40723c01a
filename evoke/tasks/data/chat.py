"""OpenAI's chat fine-tuning and evals records, flattened to an input and an answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evoke.state.errors import InputError
from evoke.tasks.data.table import Table
from evoke.tasks.data.text import as_text, fold, plain, row_list

Turn = tuple[str, str]
REPLY = "assistant"


@dataclass(frozen=True)
class Chat:
    input: str
    target: str | None
    instruction: str | None


def flatten_chat(table: Table) -> Chat | None:
    """If a column holds chat messages, rewrites it in place as text and says what it found."""
    first = table.records[0][1]
    column = next((name for name, value in first.items() if _is_chat(plain(value))), None)
    if column is None:
        return None
    chats = [_turns(number, plain(record.get(column))) for number, record in table.records]
    has_replies = "ideal" not in table.columns and any(turns and turns[-1][0] == REPLY for turns in chats)
    openings = {turns[0] if turns else ("", "") for turns in chats}
    role, opening = next(iter(openings))
    is_shared = len(openings) == 1 and role == "system"
    # Some evals ask their question in the system message.
    has_users = any(role == "user" for turns in chats for role, _ in turns)
    transcripts = []
    for (number, record), turns in zip(table.records, chats, strict=True):
        if has_replies and turns and turns[-1][0] == REPLY:
            record[REPLY] = turns.pop()[1]
        asked = turns[is_shared:]
        if has_users and not any(role == "user" and text for role, text in asked):
            asked = []
        if len(asked) > 1:
            transcripts.append(number)
        record[column] = asked[0][1] if len(asked) == 1 else "\n".join(f"{role}: {text}" for role, text in asked)
    if transcripts:
        table.notes.append(
            f"Several turns, or a system message that not all rows share, became one input in {row_list(transcripts)}."
        )
    if has_replies and REPLY not in table.columns:
        table.columns.append(REPLY)
    target = REPLY if has_replies else "ideal" if "ideal" in table.columns else None
    return Chat(column, target, opening if is_shared and opening else None)


def _is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def _is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and "role" in value and ("content" in value or "tool_calls" in value)


def _turns(number: int, messages: Any) -> list[Turn]:
    if isinstance(messages, str):
        return [("user", as_text(messages))]
    if not _is_chat(messages):
        raise InputError(f"Row {number} has no list of chat messages, each with a role and content.")
    return [(_role(number, message), _content(number, message)) for message in messages]


def _role(number: int, message: Mapping[str, Any]) -> str:
    role = fold(as_text(message["role"])).replace("developer", "system")
    if role not in ("system", "user", REPLY):
        raise InputError(f"Row {number} has a message with the role {role[:40]!r}. Use system, user or assistant.")
    return role


def _content(number: int, message: Mapping[str, Any]) -> str:
    content = plain(message.get("content"))
    parts = content if isinstance(content, list) else [{"text": content}]
    is_text = all(isinstance(part, Mapping) and "text" in part for part in parts)
    if not is_text or plain(message.get("tool_calls")) or message.get("function_call"):
        raise InputError(f"Row {number} holds an image, a sound or a tool call. Keep only rows of text.")
    return "\n".join(as_text(part["text"]) for part in parts)
