"""A table as LaTeX, to `\\input` into a paper."""

import re

from analysis.report.paper.tables import Cell, PaperTable

_LONGEST_FLOAT = 36
"""Lines of print. A longer table is a longtable, which can run over several pages."""

_LINE = 100
"""About how many characters of a table fit across a page with one-inch margins."""

_SPECIAL = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "''",  # babel gives this mark a meaning
    "[": "{[}",  # after the end of a row, these two would be read as its options
    "*": "{*}",
    "−": "$-$",
    "×": r"$\times$",
    "–": "--",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "“": "``",
    "”": "''",
}


def escaped(text: str) -> str:
    """One line that LaTeX prints as it stands."""
    plain = "".join(mark for mark in " ".join(text.split()) if mark.isprintable())
    return "".join(_SPECIAL.get(mark, mark) for mark in plain)


def latex(table: PaperTable) -> str:
    kinds, lengths = list(table.columns.values()), _lengths(table)
    layout = "".join(
        {Cell.NUMBER: "r", Cell.WORD: "l"}.get(kind)
        or rf">{{\raggedright\arraybackslash}}p{{{length / _LINE:.2f}\linewidth}}"
        for kind, length in zip(kinds, lengths, strict=True)
    )
    head = [r"\toprule", _row(list(table.columns), kinds, is_heading=True), r"\midrule"]
    body = [_row(row, kinds) for row in table.rows]
    caption = rf"\caption{{{escaped(table.caption)}}}\label{{tab:{table.name}}}"
    note = rf"\emph{{Note.}} {escaped(table.note)}"
    size = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    height = sum(max(map(_lines, row, lengths)) for row in table.rows)
    if height <= _LONGEST_FLOAT:
        lines = [
            r"% Needs \usepackage{array,booktabs}.",
            *(r"\begin{table}[htbp]", r"\centering", caption, rf"\smallskip{size}"),
            *(rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}", *head, *body, r"\bottomrule"),
            *(r"\end{tabular}", rf"\par\smallskip\raggedright {note}", r"\end{table}"),
        ]
    else:
        lines = [
            r"% Needs \usepackage{array,booktabs,longtable}.",
            *(rf"\begingroup{size}", rf"\begin{{longtable}}{{@{{}}{layout}@{{}}}}"),
            *(rf"{caption}\\", *head, r"\endfirsthead", *head, r"\endhead"),
            *(r"\bottomrule", r"\endfoot", *body, r"\end{longtable}"),
            *(rf"\noindent {note}\par", r"\endgroup"),
        ]
    return "\n".join(lines) + "\n"


def _lengths(table: PaperTable) -> list[int]:
    """Each column's width in characters. Those of text share what the others leave."""
    longest = [max(map(len, cells)) for cells in zip(table.columns, *table.rows, strict=True)]
    pairs = list(zip(table.columns.values(), longest, strict=True))
    wanted = sum(length**0.5 for kind, length in pairs if kind is Cell.TEXT)
    left = _LINE - sum(2 + length * (kind is not Cell.TEXT) for kind, length in pairs)
    return [
        min(length + 2, max(14, int(left * length**0.5 / wanted))) if kind is Cell.TEXT else length
        for kind, length in pairs
    ]


def _lines(cell: str, width: int) -> int:
    return 1 + (len(cell) - 1) // max(width, 1)


def _row(cells: list[str], kinds: list[Cell], is_heading: bool = False) -> str:
    def written(cell: str, kind: Cell) -> str:
        if is_heading:
            return re.sub(r"\b([gnpt]|df)\b", r"\\emph{\1}", escaped(cell))
        # A model's name can be one long word, which may break after these marks.
        breaks = r"\g<0>\\allowbreak{}" if kind is Cell.TEXT else r"\g<0>"
        return re.sub(r"[/:](?=\w)", breaks, escaped(cell))

    return " & ".join(map(written, cells, kinds)) + r" \\"
