package headwater.jdbc;

import headwater.formats.Layout;
import org.apache.flink.connector.jdbc.core.database.JdbcFactory;
import org.apache.flink.connector.jdbc.core.database.catalog.JdbcCatalog;
import org.apache.flink.connector.jdbc.core.database.dialect.JdbcDialect;

/** Serves URLs of its own, so that tables which a script declares keep Flink's dialects. */
public final class DialectFactory implements JdbcFactory {
    public boolean acceptsURL(String url) {
        return url.startsWith(Connecting.PREFIX);
    }

    /** The option `compatible-mode` is all that a dialect learns of its table, so it holds the layout. */
    public JdbcDialect createDialect(String layout) {
        return new Dialect(Layout.parse(layout));
    }

    public JdbcDialect createDialect() {
        throw new UnsupportedOperationException("the table has no layout");
    }

    public JdbcCatalog createCatalog(
            ClassLoader loader, String name, String database, String user, String password, String url) {
        throw new UnsupportedOperationException("this dialect has no catalog");
    }
}
