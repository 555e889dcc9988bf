"""The command line in this process, which is far quicker than starting another."""

from typer.testing import CliRunner

from curriculab.cli import app


def command(study, *args, input=None):
    """What a command that succeeds prints."""
    arguments = [*map(str, args), "--study", str(study.folder)]
    env = {"DATABASE_URL": str(study.database_url)}
    result = CliRunner().invoke(app, arguments, input=input, env=env, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
