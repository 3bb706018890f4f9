"""One self-contained HTML page of tables and plots."""

import base64
import io
from collections.abc import Callable
from importlib.resources import files
from typing import Any, Self

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from skdigits._files import StrPath, atomic_write
from skdigits._version import __version__


class Report:
    """Collects sections, and writes them with all text escaped."""

    def __init__(self, title: str, summary: str) -> None:
        self.title, self.summary = title, summary
        self.sections: list[dict[str, Any]] = []

    def add_table(self, heading: str, table: pd.DataFrame, note: str = "") -> Self:
        """Add a table whose cells are already formatted."""
        header = [table.index.name or "", *table.columns]
        rows = list(table.itertuples(name=None))
        self.sections.append(
            {"heading": heading, "header": header, "rows": rows, "note": note}
        )
        return self

    def add_plot(self, heading: str, draw: Callable[..., Any]) -> Self:
        """Add the display that ``draw(ax=...)`` returns."""
        # A bare Figure needs no screen, and pyplot never hears of it.
        figure = Figure(layout="constrained")
        width, height = getattr(draw(ax=figure.subplots()), "figsize", (6.0, 5.2))
        figure.set_size_inches(width, height)
        png = io.BytesIO()
        figure.savefig(
            png, format="png", dpi=160, bbox_inches="tight", metadata={"Software": None}
        )
        encoded = base64.b64encode(png.getvalue()).decode()
        self.sections.append(
            {"heading": heading, "png": encoded, "width": int(96 * width)}
        )
        return self

    def write(self, path: StrPath) -> None:
        """Write the page atomically."""
        source = files("skdigits.plotting").joinpath("report.html").read_text("utf-8")
        page = jinja2.Template(source, autoescape=True).render(
            report=self, version=__version__
        )
        with atomic_write(path) as stream:
            stream.write(page.encode(errors="backslashreplace"))
