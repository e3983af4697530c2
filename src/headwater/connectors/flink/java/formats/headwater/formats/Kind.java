package headwater.formats;

/** How Flink holds a value, and how it is spelt. */
public enum Kind {
    BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, DECIMAL, FLOAT, DOUBLE,
    TEXT, UUID, JSON, BINARY, DATE, TIME, TIMESTAMP, TIMESTAMPTZ
}
