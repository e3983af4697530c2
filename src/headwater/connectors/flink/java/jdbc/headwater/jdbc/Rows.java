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
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Values travel as text. As java.sql's classes they would pass through the JVM's zone, which moves the
 * times that a change of clocks skips or repeats, and a time of day would lose its milliseconds.
 */
final class Rows implements JdbcDialectConverter {
    private static final long serialVersionUID = 1L;

    private final String label;
    /** The layout's, for reading. Null where Flink gives no names, as for what is written or looked up by. */
    private final Field[] named;
    /** For writing, which needs only Flink's types. */
    private final Field[] fields;
    private final boolean isPostgres;

    Rows(Layout layout, RowType type, boolean isPostgres) {
        this.label = layout.label;
        this.isPostgres = isPostgres;
        named = new Field[type.getFieldCount()];
        fields = new Field[named.length];
        for (int at = 0; at < fields.length; at++) {
            int position = layout.position((String) type.getFieldNames().get(at));
            named[at] = position < 0 ? null : layout.fields[position];
            fields[at] = fieldOf(type.getTypeAt(at));
        }
    }

    private static Field fieldOf(LogicalType type) {
        Field field = new Field();
        String name = type.asSummaryString().split("[( ]")[0];
        String own = name.equals("STRING") ? "TEXT" : name.equals("BYTES") ? "BINARY" : name.replace("_LTZ", "TZ");
        field.kind = Kind.valueOf(own);
        if (field.kind == Kind.DECIMAL) field.scale = LogicalTypeChecks.getScale(type);
        if (field.kind == Kind.DECIMAL || own.startsWith("TIME")) field.size = LogicalTypeChecks.getPrecision(type);
        return field;
    }

    public RowData toInternal(ResultSet found) throws SQLException {
        GenericRowData row = new GenericRowData(fields.length);
        for (int at = 0; at < fields.length; at++) {
            try {
                if (fields[at].kind == Kind.BINARY) row.setField(at, found.getBytes(at + 1));
                else row.setField(at, named[at].read(found.getString(at + 1)));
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
