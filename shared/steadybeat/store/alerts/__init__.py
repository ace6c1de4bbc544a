"""Alerts: findings open them, reviews announce and close them, and each receiver gets a digest."""
