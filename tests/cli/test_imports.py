import re
from pathlib import Path

import evoke.cli


def test_the_command_line_stands_on_the_public_api_and_state_alone():
    source = "".join(path.read_text() for path in Path(evoke.cli.__file__).parent.rglob("*.py"))
    assert set(re.findall(r"(?:from|import) evoke\.(\w+)", source)) == {"cli", "state", "report", "demo"}
