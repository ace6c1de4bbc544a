"""Keeps copies of MySQL or MariaDB tables up to date, through one shared binlog reader. See README.md."""

from . import reader, table

__all__ = ["reader", "table"]
