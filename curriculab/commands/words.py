"""`words`: write out all that participants read."""

COMMANDS = ()
