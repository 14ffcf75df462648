"""Run folders to tables, figures and reports. Only training needs torch or Ray."""

from emcomm.analysis.color.humans import estimate_prior, survey_table
from emcomm.analysis.disentanglement.pipeline import disentangle
from emcomm.analysis.language.exporting import export
from emcomm.analysis.language.scoring import score
from emcomm.analysis.pipeline import analyze, measure
from emcomm.analysis.report.publishing import Analysis
from emcomm.analysis.reproductions.study import reproduce
from emcomm.analysis.sweeps.ranking import sweep

__all__ = [
    "Analysis",
    "analyze",
    "disentangle",
    "estimate_prior",
    "export",
    "measure",
    "reproduce",
    "score",
    "survey_table",
    "sweep",
]
