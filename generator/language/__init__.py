"""The table's language: a parser that is a client of the typed builder."""
