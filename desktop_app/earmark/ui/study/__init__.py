"""The study window: sessions, the panel's result so far, analysis, planning and export."""
