"""The subject's window, and the widgets that step views are built from."""
