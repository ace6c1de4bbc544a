"""`steadybeat up`: all three services on one machine."""
