"""All SQL: tables, dialect differences, transitions and queries."""
