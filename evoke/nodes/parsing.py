"""Reading an author's reply: where its instruction and summary are, whatever shape it came in."""

import re
from itertools import chain

from evoke.nodes.screening import is_instruction
from evoke.tasks.replies import THINK_TAG

_NEW = r"(?:new|updated|revised|improved|edited|final|refined|rewritten|modified|proposed|combined|merged)"
_TAG = re.compile(rf"<(/?)((?:(?:{_NEW}|current)[_ -]?)?(?:instructions?|prompt)) ?>", re.I)
_EDITS = re.compile(r"<(edits?|changes|summary)>(.*?)(</\1>|\Z)", re.I | re.S)
_END = r"(?:\*{0,2}:\*{0,2}|\*{0,2}[ \t]*$)"
_HEADING = re.compile(
    rf"^[#* ]{{0,8}}(?:(?:the )?{_NEW} (?:instructions?|prompt)(?: is)?|instruction){_END}"
    r"|^(?:[^\n]{0,80}[.!,] )?(?:here|below)(?: is|'s|’s| are)\b"
    r"[^\n:]{0,60}\b(?:instruction|prompt|version)[^\n:]{0,80}:",
    re.I | re.M,
)
_SUMMARY = re.compile(
    rf"^[#* ]{{0,8}}(?:(?:summary of |key )?(?:the )?(?:edits|changes)(?: made| summary)?){_END}", re.I | re.M
)
_GREETING = re.compile(r"\A(?:sure|certainly|of course|okay|ok|absolutely)[!,.][^\n]{0,120}\n", re.I)
_SIGN_OFF = re.compile(
    r"\n\n[*#]{0,4}(?:let me know if|i hope th|hope this|feel free to (?:adjust|modify)"
    r"|i(?:'ve| have)? (?:added|made|changed)"
    rf"|th(?:is|e) {_NEW} (?:instruction|prompt|version)|this (?:version|revision)|these (?:edits|changes))",
    re.I,
)
_FENCE = re.compile(r"^(`{3,})([\w-]*)[ \t]*$", re.M)


def read_edit(reply: str, request: str, current: str) -> tuple[str, str] | None:
    """The summary of the edits ("" if there is none) and the new instruction, or None if the reply offers none."""
    text = _after_thinking(reply.replace("\r\n", "\n")).strip().removeprefix(request.strip()).strip()
    if request.strip().startswith(text):  # an echo that was cut off
        return None
    text = _unfenced(text)
    summary, text = _leading_summary(text, current)
    blocks, outside = _tagged(text, current)
    if not blocks:
        instruction, outside = _untagged(text, current)
        blocks = [instruction]
    # A model that drafts, or first repeats the old instruction, ends with its real offer.
    for block in sorted(blocks[:-6:-1], key=lambda block: block.strip() == current.strip()):
        instruction = block.strip() if current.lstrip().startswith("```") else _unfenced(block.strip())
        if is_instruction(instruction, request, current):
            return (summary or _summary_in(outside)).strip(), instruction
    return None


def _after_thinking(reply: str) -> str:
    """Drops only the model's own reasoning, since an instruction may speak of <think> tags too."""
    tag = THINK_TAG.search(reply)
    if not tag:
        return reply
    before = reply[: tag.start()]
    closers = [bool(found[1]) for found in _TAG.finditer(before) if _starts_block(before, found) or found[1]]
    if closers and not closers[-1]:
        return reply
    if tag[1]:
        alone = before.endswith("\n") or re.match(r"\s*(?:\n|<|\Z)", reply[tag.end() :])
        return reply[tag.end() :] if alone else reply
    if before.strip() and not (_TAG.search(reply, tag.end()) and _starts_block(reply, tag)):
        return reply
    end = next((found for found in THINK_TAG.finditer(reply, tag.end()) if found[1]), None)
    return before + (reply[end.end() :] if end else "")


def _starts_block(text: str, tag: re.Match[str]) -> bool:
    """Whether a tag stands where a block begins, rather than being mentioned in a sentence."""
    before = text[max(0, tag.start() - 20) : tag.start()].rstrip(" \t*")
    return not before or before.endswith(("\n", ":", ">", ".", "!")) or text.startswith("\n", tag.end())


def _leading_summary(text: str, current: str) -> tuple[str, str]:
    """Cuts out a closed <edits> block that comes first, so that tags which it mentions are not taken for real."""
    edits = _EDITS.search(text)
    if not edits or not edits[3] or edits[0] in current:
        return "", text
    if any(not tag[1] and _starts_block(text, tag) for tag in _TAG.finditer(text, 0, edits.start())):
        return "", text
    before, after = text[: edits.start()], text[edits.end() :].strip()
    if edits[1].lower() == "summary" and before.strip():  # more likely an output format
        return "", text
    return edits[2], after or ("" if _GREETING.match(before) or before.rstrip().endswith(":") else before)


def _tagged(text: str, current: str) -> tuple[list[str], str]:
    """The contents of the outermost instruction tags, and the text around them."""
    tags = list(_TAG.finditer(text))
    spans: list[tuple[int, int]] = []
    opener: re.Match[str] | None = None
    depth = end = 0
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        if opener is None:
            ends_reply = following is tags[-1] and text.endswith(f"</{tag[2]}>") and tag[0] not in current
            if not tag[1] and (_starts_block(text, tag) or ends_reply):
                opener, depth, end = tag, 1, len(text)
        elif tag[2].lower() == opener[2].lower() or (tag[1] and not following and end == len(text)):
            depth += -1 if tag[1] else 1
            end = tag.start() if tag[1] else end
            # A closing tag in mid-sentence, or with another to come, is part of the instruction.
            at_break = re.match(r"[ \t]*[\n<]", text[tag.end() : tag.end() + 20])
            if depth <= 0 and at_break and following and not following[1]:
                spans.append((opener.end(), end))
                opener = None
    if opener:
        spans.append((opener.end(), end))
    if not spans:
        return [], text
    edges = [0, *chain.from_iterable(spans), len(text)]
    outside = _TAG.sub("", "\n".join(text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)))
    blocks = [text[start:stop] for start, stop in spans]
    # The old instruction, quoted in its tags, may be followed by a new one without any.
    if blocks[-1].strip() == current.strip() and _HEADING.search(outside):
        return [], outside
    if end == len(text):
        blocks[-1], rest = _until_chatter(blocks[-1], current)
        outside += rest
    return blocks, outside


def _untagged(text: str, current: str) -> tuple[str, str]:
    """The instruction in a reply without tags, and the text around it."""
    text = re.sub(r"</instruction>\Z", "", text) if "<instruction>" not in text else text
    # A bare "Instruction:" further down is more likely a line of the instruction than a heading over it.
    headings = [found for found in _HEADING.finditer(text) if found[0] not in current]
    named = [found for found in headings if len(found[0].split()) > 1 or _SUMMARY.search(text, 0, found.start())]
    heading = named[-1] if named else next((found for found in headings if not found.start()), None)
    before, body = (text[: heading.start()], text[heading.end() :]) if heading else ("", _GREETING.sub("", text))
    body = body.strip()
    fences = list(_FENCE.finditer(body))
    introduced = fences and (not fences[0].start() or (not heading and _SUMMARY.match(body)))
    if introduced and len(fences) > 1 and "```" not in current:
        return body[fences[0].end() : fences[-1].start()], before + body[: fences[0].start()] + body[fences[-1].end() :]
    body, after = _until_chatter(body, current)
    quoted = re.fullmatch(r'["“]([^"“”]+)["”]', body.strip())
    return quoted[1] if quoted else body, f"{before}\n{after}"


def _until_chatter(body: str, current: str) -> tuple[str, str]:
    marks = (mark.search(body) for mark in (_SUMMARY, _SIGN_OFF, re.compile("<edits>")))
    end = min((mark.start() for mark in marks if mark and mark[0].strip() not in current), default=len(body))
    return body[:end], body[end:]


def _summary_in(outside: str) -> str:
    if edits := _EDITS.search(outside):
        return edits[2]
    if heading := _SUMMARY.search(outside):
        return _HEADING.split(outside[heading.end() :])[0].strip().partition("\n\n")[0]
    return outside.partition("</edits>")[0] if "</edits>" in outside else ""


def _unfenced(text: str) -> str:
    """Removes a fence around the whole text, but not the ends of two separate code blocks."""
    fences = list(_FENCE.finditer(text))
    if len(fences) < 2 or fences[0].start() or fences[-1].end() < len(text):
        return text
    first, second = fences[:2]
    if len(fences) > 2 and second[1] == first[1] and not second[2]:
        return text
    return text[first.end() : fences[-1].start()].strip()
