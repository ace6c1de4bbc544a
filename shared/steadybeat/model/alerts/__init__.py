"""What is worth an alert, when it is repeated, and how it reads."""
