package headwater.jdbc;

import headwater.formats.Field;
import headwater.formats.Kind;
import headwater.formats.Layout;
import headwater.formats.Times;
import headwater.formats.Unfit;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import org.apache.flink.connector.jdbc.core.database.dialect.JdbcDialectConverter;
import org.apache.flink.connector.jdbc.statement.FieldNamedPreparedStatement;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Values travel as text. As java.sql's classes they would pass through the JVM's zone, which moves the
 * times that a change of clocks skips or repeats, and a time of day would lose its milliseconds.
 */
final class Rows implements JdbcDialectConverter {
    private static final long serialVersionUID = 1L;

    private final String label;
    private final Field[] fields;
    private final boolean isPostgres;

    /** The type has those of the layout's fields that are read, written or looked up by. */
    Rows(Layout layout, RowType type, boolean isPostgres) {
        this.label = layout.label;
        this.isPostgres = isPostgres;
        fields = new Field[type.getFieldCount()];
        for (int at = 0; at < fields.length; at++) {
            fields[at] = layout.fields[layout.position((String) type.getFieldNames().get(at))];
        }
    }

    public RowData toInternal(ResultSet found) throws SQLException {
        GenericRowData row = new GenericRowData(fields.length);
        for (int at = 0; at < fields.length; at++) {
            try {
                if (fields[at].kind == Kind.BINARY) row.setField(at, found.getBytes(at + 1));
                else row.setField(at, fields[at].read(found.getString(at + 1)));
            } catch (Unfit unfit) {
                throw new IllegalArgumentException(unfit.at(label));
            }
        }
        return row;
    }

    public FieldNamedPreparedStatement toExternal(RowData row, FieldNamedPreparedStatement statement)
            throws SQLException {
        for (int at = 0; at < fields.length; at++) {
            if (row.isNullAt(at)) statement.setNull(at, isPostgres ? Types.OTHER : Types.NULL);
            else set(row, at, statement);
        }
        return statement;
    }

    private void set(RowData row, int at, FieldNamedPreparedStatement statement) throws SQLException {
        Field field = fields[at];
        switch (field.kind) {
            case BINARY:
                statement.setBytes(at, row.getBinary(at));
                break;
            case BOOLEAN:
                statement.setBoolean(at, row.getBoolean(at));
                break;
            // MySQL compares a number with a text as doubles.
            case TINYINT: case SMALLINT: case INT: case BIGINT:
                statement.setLong(at, Long.parseLong(field.text(row, at)));
                break;
            case DECIMAL:
                statement.setBigDecimal(at, new BigDecimal(field.text(row, at)));
                break;
            case FLOAT:
                statement.setDouble(at, row.getFloat(at));
                break;
            case DOUBLE:
                statement.setDouble(at, row.getDouble(at));
                break;
            case TIMESTAMPTZ:
                // The session is in UTC, and MariaDB takes no offset.
                statement.setString(at, field.text(row, at).replace(Times.UTC, ""));
                break;
            default:
                statement.setString(at, field.text(row, at));
        }
    }
}
