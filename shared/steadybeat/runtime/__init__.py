"""What every service needs around it: settings, broker, logs and loops."""
