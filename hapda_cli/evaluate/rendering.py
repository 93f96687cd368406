"""A report as JSON, as Markdown and as one self-contained page."""

from dataclasses import dataclass

import orjson

from hapda_cli.evaluate import plots, views
from hapda_cli.evaluate.measure import Figures
from hapda_cli.evaluate.table import ScoreTable
from hapda_cli.evaluate.templating import render

# More curves than this in one plot cannot be told apart.
_MOST_CURVES = 6


@dataclass(frozen=True)
class Report:
    # The contents of report.json.
    figures: Figures
    table: ScoreTable

    @property
    def regressed(self) -> bool:
        return bool(views.regression_lines(self.figures))

    def to_json(self) -> str:
        return orjson.dumps(self.figures, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()

    def to_markdown(self) -> str:
        return self._render("report.md")

    def to_html(self) -> str:
        detectors = self.figures["detectors"]
        curves = list(dict.fromkeys([self._lead, *views.by_auroc(self.figures)]))[:_MOST_CURVES]
        return self._render(
            "report.html",
            overview=plots.roc_plot(self.table, curves, 720, 300),
            panels={
                name: self._panel(name) for name in views.by_auroc(self.figures) if detectors[name]["scored"]
            },
        )

    @property
    def _lead(self) -> str:
        return next(iter(self.figures["detectors"]))

    def _panel(self, name: str) -> tuple[plots.Plot, plots.Plot]:
        versus = self.figures["detectors"][name].get("versus_plain")
        curves = [name, versus["detector"]] if versus else [name]
        return plots.roc_plot(self.table, curves, 400, 170), plots.distribution_plot(
            self.table, name, 400, 170
        )

    def _render(self, template: str, **values: object) -> str:
        return render(template, figures=self.figures, lead=self._lead, views=views, **values)
