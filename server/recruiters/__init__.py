"""Where participants come from, and how each recruiter pays them."""
