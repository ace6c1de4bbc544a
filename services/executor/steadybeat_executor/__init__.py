"""The executor: a Celery worker that claims, runs and supervises attempts."""
