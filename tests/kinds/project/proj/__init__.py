"""A small Django and Celery project. Its package does not import its app, as many do not."""
