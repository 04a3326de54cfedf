"""One module per command. `earmark.cli.COMMANDS` registers them."""
