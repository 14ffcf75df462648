"""Word sense induction (thesis section 4.3), and the measures of SemEval-2013 task 13."""

from emcomm.tasks.wsi.induction import induce
from emcomm.tasks.wsi.scoring import score

__all__ = ["induce", "score"]
