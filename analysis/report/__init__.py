"""Writes a report's page, figures and tables. A game's own sections are made of these blocks."""

from emcomm.analysis.report.blocks import Block, Command, Plot, Section, Table, Widget
from emcomm.analysis.report.glossary import Measure

__all__ = ["Block", "Command", "Measure", "Plot", "Section", "Table", "Widget"]
