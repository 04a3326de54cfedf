"""The names of the feature sets, importable without the code that computes them."""

from typing import Literal

FeatureSetName = Literal["default", "mfcc_mixture", "frame_statistics", "spectral_mixture"]
