"""The source, the target, and the bookkeeping tables in each."""

import os
from urllib.parse import parse_qsl, unquote, urlsplit

import pymysql
from pymysql.converters import escape_item

SOURCE, TARGET = "TABLE_SYNC_SOURCE", "TABLE_SYNC_TARGET"
MARKS = "table_sync_marks"
_SESSION = "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'"
_BOOKKEEPING = (
    # How far the reader has come.
    "table_sync_position (id INT PRIMARY KEY, file VARCHAR(255) NOT NULL, pos BIGINT NOT NULL)",
    # Which run follows each table, its latest attempt, and the last watermark that it has passed.
    "table_sync_tables (name VARCHAR(64) PRIMARY KEY, run BIGINT, attempt BIGINT DEFAULT 0, mark BIGINT DEFAULT 0)",
    # The log. An entry is all that one transaction did to one table, and it is deleted as it is applied.
    "table_sync_log (id BIGINT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(64), entry LONGTEXT, INDEX (name, id))",
)


def settings(variable):
    url = urlsplit(os.environ[variable])
    login = {"user": unquote(url.username or ""), "password": unquote(url.password or "")}
    place = {"host": url.hostname, "port": url.port or 3306, "database": unquote(url.path[1:])}
    return login | place | {"charset": "utf8mb4", "read_timeout": 30} | dict(parse_qsl(url.query))


def connect(variable):
    connection = pymysql.connect(**settings(variable), autocommit=True, init_command=_SESSION)
    query(connection, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    return connection


def query(connection, statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchall()


def quoted(name):
    return "`" + name.replace("`", "``") + "`"


def literal(row):
    """A row as SQL text, which keeps every type exactly through the log."""
    values = (f"X'{value.hex()}'" if isinstance(value, bytes) else escape_item(value, "utf8mb4") for value in row)
    return f"({','.join(values)})"


def prepare(source, target):
    """Whichever run starts first fixes where the reader begins. Returns what is wrong with the source, if anything."""
    needed = {"log_bin": "ON", "binlog_format": "ROW", "binlog_row_image": "FULL", "binlog_row_metadata": "FULL"}
    actual = dict(query(source, "SHOW GLOBAL VARIABLES WHERE Variable_name IN %s", list(needed)))
    if wrong := [f"{name} = {value}" for name, value in needed.items() if actual.get(name) != value]:
        return f"the source needs {', '.join(wrong)}; set that, then resume"
    query(source, f"CREATE TABLE IF NOT EXISTS {MARKS} (name VARCHAR(64) PRIMARY KEY, mark BIGINT) COLLATE utf8mb4_bin")
    for table in _BOOKKEEPING:
        query(target, f"CREATE TABLE IF NOT EXISTS {table} COLLATE utf8mb4_bin")
    try:
        end = query(source, "SHOW MASTER STATUS")[0]
    except pymysql.ProgrammingError:  # MySQL 8.4 has only the newer name.
        end = query(source, "SHOW BINARY LOG STATUS")[0]
    query(target, "INSERT IGNORE INTO table_sync_position VALUES (1, %s, %s)", *end[:2])
    return None
