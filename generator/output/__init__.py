"""Names, renders and compiles the files of a table."""
