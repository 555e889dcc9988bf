"""`fit` and `recover`."""

COMMANDS = ()
