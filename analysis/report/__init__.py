"""Writes a report's page, figures and tables."""
