"""The console's live plots. `registry` maps each plot data type to its charts."""
