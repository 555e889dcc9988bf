"""The `curriculab` command: its subcommands, and how errors are shown."""

import gc
import sys

import typer

from curriculab.commands import (
    collect,
    data,
    demo,
    manage,
    models,
    payments,
    plan,
    prepare,
    prolific,
    words,
)
from study.errors import UserError
from study.processes import keep_current_folder_off_the_path

app = typer.Typer(
    help="Run the animal and colour learning task on people and on models, and compare them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# In the order in which a researcher meets them. A command is a function, or a group of commands.
for module in demo, prepare, words, plan, collect, prolific, manage, payments, models, data:
    for command in module.COMMANDS:
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            summary = str(command.__doc__).partition("\n")[0]  # Typer would cut it short
            name = command.__name__.rstrip("_").replace("_", "-")
            app.command(name, short_help=summary)(command)


def main() -> None:
    gc.set_threshold(50_000)  # at the default, collecting takes a quarter of the time to start
    keep_current_folder_off_the_path()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="curriculab")
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from sqlalchemy.exc import DatabaseError  # late, so that --help answers at once

        if not isinstance(error, DatabaseError):
            raise
        sys.exit(f"Error: the database failed, and its last step was undone: {error.orig}")
