"""The settings of our sessions, whatever the server's own are. Limits that fail aloud stay."""

# `sql_select_limit` cuts results in silence, the catalog's too. And one side of a copy waits for the other,
# between statements and in the middle of one. Only MariaDB runs the comment.
SESSION = """
SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), sql_select_limit = 18446744073709551615,
    completion_type = 0, net_read_timeout = 86400, net_write_timeout = 86400, wait_timeout = 86400
    /*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0,
    idle_write_transaction_timeout = 0 */
"""
# A 0 in an AUTO_INCREMENT column stays 0, and zero dates are allowed: both are the source's values.
WRITING = """
SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', sql_notes = 1,
    sql_safe_updates = 0
"""
# The binary log has a CHAR without its padding, and a key must be the same by both ways.
READING = "SET time_zone = '+00:00', sql_mode = REPLACE(@@sql_mode, 'PAD_CHAR_TO_FULL_LENGTH', '')"
IN_UTC = "SET time_zone = '+00:00'"
