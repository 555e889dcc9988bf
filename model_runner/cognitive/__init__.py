"""Four simple rival accounts of learning this task. Each is a file to copy and change."""
