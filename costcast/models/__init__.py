"""Pure maths. Nothing here knows a database, a clock, a file or a network."""
