"""Models that run on this machine, behind an OpenAI-compatible server that Evoke starts and stops."""

from evoke.models.local.server import LocalServer, check, serve

__all__ = ["LocalServer", "check", "serve"]
