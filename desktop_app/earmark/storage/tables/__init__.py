"""Reading of tables as users save them (CSV, TSV, xlsx), and writing of CSV."""
