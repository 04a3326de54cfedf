"""File access: text files, tables, name lookup and the application's directories."""
