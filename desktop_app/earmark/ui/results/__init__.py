"""The results window, the export dialog and live subject screening."""
