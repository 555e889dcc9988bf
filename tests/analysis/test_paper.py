"""The tables for a paper say what the report's CSV files do, and users' text stays text."""

import re
from html import unescape

import pandas as pd
import pytest

from analysis.report.paper.latex import escaped, latex
from analysis.report.paper.tables import Cell, PaperTable
from tests.analysis.whole_report import NASTY, whole_report


@pytest.fixture
def folder(tmp_path_factory):
    return whole_report(tmp_path_factory.getbasetemp())


def word_tables(folder):
    page = (folder / "paper/tables.html").read_text(encoding="utf-8")
    assert "<script" not in page
    tables = [
        [list(map(unescape, re.findall(r">([^<>]*)</td>", row))) for row in table.split("<tr>")[2:]]
        for table in page.split("<table")[1:]
    ]
    return dict(zip(("hypotheses", "effects", "models", "ranking", "flow"), tables, strict=True))


def numbers(*cells):
    return [float(n) for n in re.findall(r"-?\d+\.?\d*", " ".join(cells).replace("−", "-"))]


def test_the_numbers_are_the_reports_own_rounded(folder):
    shown = word_tables(folder)
    tested = pd.read_csv(folder / "tables/hypotheses.csv").query("learner == 'human'")
    for row, cells in zip(tested.itertuples(), shown["hypotheses"], strict=True):
        assert cells[0] == f"H{row.hypothesis}" and cells[-1].lower().startswith(row.conclusion)
        expected = [100 * row.estimate, 100 * row.ci_low, 100 * row.ci_high, row.n]
        assert numbers(*cells[2:5]) == pytest.approx(expected, abs=0.051)

    first = tested.iloc[0]
    assert shown["effects"][0][0].startswith("H1: aligned − misaligned")
    test = [first.hedges_g, first.t, first.df]
    assert numbers(*shown["effects"][0][3:5]) == pytest.approx(test, abs=0.051)

    ranking = pd.read_csv(folder / "tables/ranking.csv")
    assert [cells[1].removesuffix(" (reference)") for cells in shown["ranking"]] == [
        *ranking.learner
    ]
    gains = [numbers(cells[2])[0] for cells in shown["ranking"]]
    assert gains == pytest.approx(list(ranking.gain), abs=0.00051)
    assert shown["flow"][-1] == ["All", "49", "48", "1 excluded: too fast"]
    assert NASTY in [cells[1] for cells in shown["models"]]


def test_latex_has_the_same_rows_and_no_command_of_a_users(folder):
    for name, rows in word_tables(folder).items():
        text = (folder / f"paper/{name}.tex").read_text(encoding="utf-8")
        assert text.isascii() and r"\toprule" in text and "<script>" not in text
        for cells in rows:
            assert " & ".join(map(escaped, cells)) in text.replace(r"\allowbreak{}", "")
    assert escaped("[a] \\input{x} 5% & $y_1$ #2\n\n~") == (
        r"{[}a] \textbackslash{}input\{x\} 5\% \& \$y\_1\$ \#2 \textasciitilde{}"
    )


@pytest.mark.parametrize(("rows", "kind"), [(3, "tabular"), (60, "longtable")])
def test_a_table_too_long_for_a_page_can_break(rows, kind):
    table = PaperTable("t", "Caption", {"Name": Cell.TEXT}, [["row"]] * rows, "Note.")
    assert rf"\begin{{{kind}}}" in latex(table)
