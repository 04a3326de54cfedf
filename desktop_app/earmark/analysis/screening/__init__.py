"""Post-screening of subjects. Subjects are flagged, never excluded automatically."""
