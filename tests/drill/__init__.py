"""A mixed load under seeded faults, checked against the promises. docs/guarantees.md has the method."""
