"""Steadybeat."""
