"""Reads a user's matrix, with a row for each example: delimited text, Parquet, .npy or .npz."""

from emcomm.experiment.matrices.columns import Data
from emcomm.experiment.matrices.files import read_data

__all__ = ["Data", "read_data"]
