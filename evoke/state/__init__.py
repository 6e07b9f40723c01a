"""Everything that is stored or shown, as plain Pydantic models. Imports nothing else of Evoke's."""
