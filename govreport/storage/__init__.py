"""Reading and writing stored runs."""
