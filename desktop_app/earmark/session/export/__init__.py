"""Export of session logs as tables and files. `registry` lists each step kind's exporter."""
