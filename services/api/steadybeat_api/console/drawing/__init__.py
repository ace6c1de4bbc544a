"""The geometry of what templates draw as SVG."""
