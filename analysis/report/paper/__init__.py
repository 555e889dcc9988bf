"""The report's main tables, rounded and labelled, for LaTeX and for Word."""

from pathlib import Path

from analysis.page import write_page
from analysis.report.first_screen import FirstScreen
from analysis.report.paper.latex import latex
from analysis.report.paper.tables import paper_tables
from analysis.report.results import StudyResults
from study.files import replacing


def write_paper_tables(results: StudyResults, screen: FirstScreen, folder: Path) -> None:
    """A table with no rows is not written, and an earlier copy of it is removed."""
    tables = paper_tables(results, screen)
    for table in tables:
        if table.rows:
            with replacing(folder / f"{table.name}.tex") as scratch:
                scratch.write_text(latex(table), encoding="utf-8")
        else:
            (folder / f"{table.name}.tex").unlink(missing_ok=True)
    filled = [table for table in tables if table.rows]
    write_page("report/paper/word.html", folder / "tables.html", tables=filled, results=results)
