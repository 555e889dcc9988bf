"""The one exception that is shown to users as a message instead of a traceback."""


class UserError(Exception):
    """A mistake that the user can put right. The message says what, where and how."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback."""
        return [f"Error: {self}"]
