"""A participant's path: their link, enrolment, condition, answers and withdrawal."""
