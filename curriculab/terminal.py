"""What the commands share: their options, and suggesting the next one."""

import shlex
import shutil
import sys
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from curriculab import api
from curriculab.api.options import Option, options_of

if TYPE_CHECKING:
    from study.folder import Study

Command = Callable[..., None]
_STUDY = typer.Option("--study", metavar="DIR", help="The study's folder.", show_default="here")
StudyOption = Annotated[Path, _STUDY]


def options_from(method: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the options and help of a method of `Study`, and `--study`.

    The command is called with the study, and then with the arguments that the method takes. A plain
    function of the API needs no study, and its command gets neither that nor `--study`.
    """
    declared = list(options_of(method))
    parsed = [_for_typer(*each) for each in declared]
    if is_method := "self" in signature(method).parameters:
        study = Annotated[Path | None, _STUDY]
        parsed.append(Parameter("folder", Parameter.KEYWORD_ONLY, default=None, annotation=study))

    def decorate(command: Command) -> Command:
        def call(**given: Any) -> None:
            arguments = [api.Study(given.pop("folder"))] if is_method else []
            for parameter, _, _ in declared:
                if parameter.kind is Parameter.POSITIONAL_ONLY:
                    arguments.append(given.pop(parameter.name))
                elif parameter.kind is Parameter.VAR_POSITIONAL:
                    arguments += given.pop(parameter.name) or []
            command(*arguments, **given)

        call.__name__, call.__doc__ = command.__name__, method.__doc__
        vars(call)["__signature__"] = Signature(parsed)
        return call

    return decorate


def _for_typer(parameter: Parameter, kind: Any, option: Option) -> Parameter:
    """What Python takes only by position is an argument, and all else is an option."""
    name, default = parameter.name, parameter.default
    about: dict[str, Any] = {"help": option.help, "show_default": option.otherwise or True}
    kind = str if str in get_args(kind) else kind  # a terminal has no classes or lists
    if parameter.kind is Parameter.VAR_POSITIONAL:
        kind, default = list[str], None if option.otherwise else default
    if parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL):
        info = typer.Argument(metavar=name.upper().removesuffix("S"), **about)
    else:
        flag = f"--{name.replace('_', '-')}"
        info = typer.Option(flag, min=option.min, max=option.max, case_sensitive=False, **about)
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def load(folder: Path) -> "Study":
    """Open a study. The import is late, so that `--help` answers at once."""
    from study.folder import open_study

    return open_study(folder)


def suggest(command: str, folder: Path) -> str:
    """A command for the study in `folder`, ready to paste."""
    script = Path(sys.executable).with_name("curriculab")  # its environment may not be activated
    program = "curriculab" if shutil.which("curriculab") else _quoted(script)
    here = folder.resolve() == Path.cwd()
    return f"{program} {command}" + ("" if here else f" --study {_quoted(folder)}")


def _quoted(path: Path) -> str:
    return shlex.quote(
        str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    )
