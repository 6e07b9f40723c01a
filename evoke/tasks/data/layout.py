"""How a row's input values become the text that the student receives."""

import re
from collections.abc import Mapping

from evoke.tasks.data.text import as_text

PLACEHOLDER = re.compile(r"\{([^{}\n]+)\}")


def render(inputs: Mapping[str, str], template: str | None = None) -> str:
    if template is not None:
        return PLACEHOLDER.sub(lambda found: inputs.get(as_text(found[1]), found[0]), template)
    if len(inputs) == 1:
        return next(iter(inputs.values()))
    # Lower case, so that a header's spelling does not change what is measured.
    return "\n".join(f"{name.lower()}: {value}" for name, value in inputs.items())
