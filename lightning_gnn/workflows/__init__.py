"""What the commands and Python users both call."""
