"""Names of the search methods. Imports no numerical library, so `earmark --help` can use it."""

from typing import Literal

SearchMethod = Literal[
    "gp", "mfcc-statistics", "kl-gaussian", "kl-mixture", "posteriors", "fisher", "fisher-magnitude"
]
"""`gp` is the Gaussian-process `Learner`; the others are the SVM with one of six feature sets."""
