"""The pictures and inks that cues are drawn with, and whether participants can tell them apart."""
