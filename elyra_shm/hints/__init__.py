"""What a step's source code uses."""
