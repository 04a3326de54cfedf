"""The `--json` output of the analysis commands. The keys are a released format."""
