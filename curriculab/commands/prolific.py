"""`prolific`: run the study through Prolific's API."""

COMMANDS = ()
