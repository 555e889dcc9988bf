"""What a participant's browser sends to the server, and what it is told."""
