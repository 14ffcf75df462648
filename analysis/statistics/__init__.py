"""Intervals, tests and comparisons that know no task."""
