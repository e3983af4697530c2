package headwater.jdbc;

import headwater.formats.Layout;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import org.apache.flink.connector.jdbc.core.database.dialect.AbstractDialect;
import org.apache.flink.connector.jdbc.core.database.dialect.JdbcDialectConverter;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/** PostgreSQL and MySQL. Flink's own dialect of PostgreSQL quotes no name, so its `user` is the current user. */
final class Dialect extends AbstractDialect {
    private static final long serialVersionUID = 1L;
    /** Starts a name that is quoted already, as a table's is with its schema. */
    private static final String QUOTED = "?";

    private final Layout layout;
    private final boolean isPostgres;

    Dialect(Layout layout) {
        this.layout = layout;
        this.isPostgres = layout.format.equals("postgresql");
    }

    public String dialectName() {
        return isPostgres ? "PostgreSQL" : "MySQL";
    }

    public Optional defaultDriverName() {
        return Optional.of(Connecting.class.getName());
    }

    public JdbcDialectConverter getRowConverter(RowType type) {
        return new Rows(layout, type, isPostgres);
    }

    public String quoteIdentifier(String name) {
        if (name.startsWith(QUOTED)) return name.substring(QUOTED.length());
        String mark = isPostgres ? "\"" : "`";
        return mark + name.replace(mark, mark + mark) + mark;
    }

    public String getLimitClause(long limit) {
        return "LIMIT " + limit;
    }

    public String getSelectFromStatement(String table, String[] names, String[] conditions) {
        String query = super.getSelectFromStatement(table, names, conditions);
        // A count of rows asks for no column.
        return names.length == 0 ? "SELECT 1" + query.substring("SELECT ".length()) : query;
    }

    public Optional getUpsertStatement(String table, String[] names, String[] key) {
        StringJoiner keys = new StringJoiner(", "), changes = new StringJoiner(", ");
        for (String name : key) keys.add(quoteIdentifier(name));
        if (!isPostgres) changes.add(guard(key));
        for (String name : names) {
            String quoted = quoteIdentifier(name);
            if (!isPostgres) changes.add(quoted + " = VALUES(" + quoted + ")");
            else if (!Arrays.asList(key).contains(name)) changes.add(quoted + " = EXCLUDED." + quoted);
        }
        String insert = getInsertIntoStatement(table, names);
        if (!isPostgres) return Optional.of(insert + " ON DUPLICATE KEY UPDATE " + changes);
        String action = changes.length() == 0 ? "NOTHING" : "UPDATE SET " + changes;
        return Optional.of(insert + " ON CONFLICT (" + keys + ") DO " + action);
    }

    /**
     * ON DUPLICATE KEY fires on any unique index, and would overwrite a row that has another key. An expression
     * cannot raise an error of its own, but a strict session refuses this cast, and quotes its text.
     */
    private String guard(String[] key) {
        StringJoiner same = new StringJoiner(" AND ");
        for (String name : key) same.add(quoteIdentifier(name) + " <=> VALUES(" + quoteIdentifier(name) + ")");
        String first = quoteIdentifier(key[0]);
        String refusal = "CAST('a row with another key has the same value in a unique index' AS SIGNED)";
        return first + " = IF(IF(" + same + ", 1, " + refusal + "), " + first + ", NULL)";
    }

    /** The layout has only types that `Rows` knows. */
    public void validate(RowType type) {}

    public Set supportedTypes() {
        return EnumSet.allOf(LogicalTypeRoot.class);
    }
}
