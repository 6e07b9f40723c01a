"""Store locations, made fit to show."""

import re


def without_password(location: str) -> str:
    location = re.sub(r"(?<=[?&])(ssl)?password=[^&]*&?", "", location).rstrip("?&")
    return re.sub(r"(://[^:/]*):.*@", r"\1@", location, flags=re.DOTALL)
