"""Audio feature extraction, for the model's kernels."""

from earmark.sound.features.extraction import Features, extract_features
from earmark.sound.features.mixtures import Mixture

__all__ = ["Features", "Mixture", "extract_features"]
