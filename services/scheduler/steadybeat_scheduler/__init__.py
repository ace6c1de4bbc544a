"""The scheduler: fires due jobs, ends waits, recovers lost work and prunes history."""
