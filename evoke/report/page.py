"""Filling the templates."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from evoke.report import charts, formats, held_out, lineage, prompts
from evoke.report.changes import changes

if TYPE_CHECKING:
    from evoke import Result


def render(result: "Result") -> str:
    """The report on a run, finished or not. Save it as UTF-8."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= formats.FILTERS
    script = (files(__package__) / "templates" / "report.js").read_text("utf-8")
    headline, _, detail = result.explanation.partition(". ")
    page = templates.get_template("report.html").render(
        result=result,
        headline=headline.removesuffix("."),
        detail=detail,
        changed=result.prompts != result.original,
        changes=changes,
        clipboard=prompts.clipboard,
        footprints=prompts.footprints(result),
        rows=held_out.summarize(result),
        rounds=lineage.rounds(result),
        path=lineage.path_to_best(result),
        spend_chart=charts.score_against_spend(result),
        score_chart=charts.rating_against_score(result.history),
        gain_chart=charts.rating_against_gain(result.history),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return formats.visible(page)
