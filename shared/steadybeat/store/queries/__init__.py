"""Reads for lists and views. Each returns JSON-ready values, and reads a limited batch through an index."""
