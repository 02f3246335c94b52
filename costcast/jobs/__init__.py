"""The monthly cycle: its steps, the scheduler and mail delivery."""
