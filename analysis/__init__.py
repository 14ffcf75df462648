"""Run folders to tables, figures and reports. Only `reproduce` needs torch or Ray, to train."""

from emcomm.analysis.color.humans import estimate_prior, survey_table
from emcomm.analysis.pipeline import Analysis, analyze, measure
from emcomm.analysis.reproductions.study import reproduce

__all__ = ["Analysis", "analyze", "estimate_prior", "measure", "reproduce", "survey_table"]
