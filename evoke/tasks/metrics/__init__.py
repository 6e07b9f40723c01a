"""How a reply is scored: by a built-in rule, by a judge, or by the user's function."""

from evoke.tasks.metrics.choosing import Metric, choose, restore
from evoke.tasks.metrics.custom import Custom, as_score
from evoke.tasks.metrics.judge import Judge
from evoke.tasks.metrics.rules import Rule

__all__ = ["Custom", "Judge", "Metric", "Rule", "as_score", "choose", "restore"]
