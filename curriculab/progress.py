"""Progress bars, for a terminal, a log or a notebook."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from rich import progress as bars
from rich.console import Console

from study.progress import Progress


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """In a log, there is a line for each fifth of the work."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    shown: dict[str, Any] = {}
    last_step: dict[str, int] = {}

    def has_moved(name: str, step: int) -> bool:
        moved, last_step[name] = last_step.get(name) != step, step
        return moved

    def in_notebook(name: str, done: int, total: int) -> None:
        from IPython.display import display  # rich's own bars would need ipywidgets

        if has_moved(name, 100 * done // max(total, 1)):
            text = f"{name}: {done}/{total}"
            bar = f'<progress value="{done}" max="{total}"></progress> {escape(text)}'
            if name not in shown:
                shown[name] = display({"text/plain": text}, raw=True, display_id=True)
            shown[name].update({"text/html": bar, "text/plain": text}, raw=True)

    def in_log(name: str, done: int, total: int) -> None:
        if has_moved(name, 5 * done // max(total, 1)):
            console.print(f"{name}: {done}/{total}")

    def in_terminal(name: str, done: int, total: int) -> None:
        if name not in shown:
            shown[name] = terminal.add_task(name)
        terminal.update(shown[name], completed=done, total=total)

    if console.is_jupyter or not console.is_terminal:
        yield in_notebook if console.is_jupyter else in_log
        return
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
    ) as terminal:
        yield in_terminal
