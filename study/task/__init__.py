"""The task's rules: cues, locations, mappings, curricula, schedules and scoring."""
