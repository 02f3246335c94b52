"""The operations that users call, from Python or through the commands."""
