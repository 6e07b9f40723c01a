"""Evoke: a better prompt for little money, and an honest answer to whether it is better."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evoke.api.embedding import build_graph as build_graph
    from evoke.api.evaluation import aevaluate as aevaluate
    from evoke.api.evaluation import evaluate as evaluate
    from evoke.api.listing import aruns as aruns
    from evoke.api.listing import runs as runs
    from evoke.api.optimization import aoptimize as aoptimize
    from evoke.api.optimization import estimate as estimate
    from evoke.api.optimization import optimize as optimize
    from evoke.api.result import Result as Result
    from evoke.api.run import Run as Run
    from evoke.state import events as events
    from evoke.state.errors import EvokeError as EvokeError
    from evoke.state.errors import InputError as InputError
    from evoke.state.review import Decision as Decision
    from evoke.state.review import ReviewRequest as ReviewRequest
    from evoke.state.settings import Model as Model
    from evoke.state.settings import Settings as Settings
    from evoke.tasks.task import Task as Task

# LangGraph takes over a second to import, so each name is loaded when it is first used.
_HOMES = {
    "api.embedding": ["build_graph"],
    "api.evaluation": ["aevaluate", "evaluate"],
    "api.listing": ["aruns", "runs"],
    "api.optimization": ["aoptimize", "estimate", "optimize"],
    "api.result": ["Result"],
    "api.run": ["Run"],
    "state.errors": ["EvokeError", "InputError"],
    "state.events": ["events"],
    "state.review": ["Decision", "ReviewRequest"],
    "state.settings": ["Model", "Settings"],
    "tasks.task": ["Task"],
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                module = import_module(f"evoke.{home}")
                return module if name == "events" else getattr(module, name)
        raise AttributeError(f"module 'evoke' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
