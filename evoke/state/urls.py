"""Store locations, made fit to show."""

import re


def without_password(location: str) -> str:
    location = re.sub(r"(?<=[?&])(ssl)?password=[^&]*&?", "", location).rstrip("?&")
    location = re.sub(r"([?&]user=[^&@]*)@", r"\1%40", location)  # that @ ends no password
    return re.sub(r"(://[^:/]*):.*@", r"\1@", location, flags=re.DOTALL)
