package headwater.jdbc;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.logging.Logger;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/**
 * Connects by a database's own driver, and sets the session up.
 *
 * <p>The table's password holds all that `engine/streams/tables/jdbc_access.py` has packed, since Flink hides
 * that option. So certificates reach hosts that do not have their files.
 */
public final class Connecting implements Driver {
    static final String PREFIX = "jdbc:headwater:";

    public static final class Access {
        public String driver;
        public Map<String, String> properties;
        /** Statements. */
        public String[] session;
        public Certificate[] files;
    }

    public static final class Certificate {
        public String property;
        public String suffix;
        public byte[] content;
    }

    public Connection connect(String url, Properties given) throws SQLException {
        if (!acceptsURL(url)) return null;
        Access access = unpacked(given.getProperty("password"));
        List<Path> files = new ArrayList<Path>();
        try {
            Driver driver = (Driver) Class.forName(access.driver).getConstructor().newInstance();
            Connection connection = driver.connect("jdbc:" + url.substring(PREFIX.length()), properties(access, files));
            if (connection == null) throw new SQLException("the driver does not take the address " + url);
            return prepared(connection, access.session);
        } catch (ReflectiveOperationException error) {
            throw new SQLException("the database's driver cannot be loaded", error);
        } catch (IOException error) {
            throw new SQLException("a certificate cannot be put in the temporary folder", error);
        } finally {
            for (int at = 0; at < files.size(); at++) ((Path) files.get(at)).toFile().delete();
        }
    }

    private static Access unpacked(String password) throws SQLException {
        try {
            return (Access) new ObjectMapper().readValue(password, Access.class);
        } catch (IOException error) {
            // Its message would quote the text.
            throw new SQLException("the table's password is not one that Headwater has packed");
        }
    }

    /** The drivers take certificates only from files, which are added to `files`. */
    private static Properties properties(Access access, List<Path> files) throws IOException {
        Properties properties = new Properties();
        properties.putAll(access.properties);
        for (Certificate given : access.files) {
            Path file = Files.createTempFile("headwater-", given.suffix);
            files.add(file);
            Files.write(file, given.content);
            String place = given.property.endsWith("Url") ? file.toUri().toString() : file.toString();
            properties.setProperty(given.property, place);
        }
        return properties;
    }

    private static Connection prepared(Connection connection, String[] settings) throws SQLException {
        try {
            Statement statement = connection.createStatement();
            for (String setting : settings) statement.execute(setting);
            statement.close();
            return connection;
        } catch (SQLException error) {
            connection.close();
            throw error;
        }
    }

    public boolean acceptsURL(String url) {
        return url.startsWith(PREFIX);
    }

    public DriverPropertyInfo[] getPropertyInfo(String url, Properties given) {
        return new DriverPropertyInfo[0];
    }

    public int getMajorVersion() {
        return 1;
    }

    public int getMinorVersion() {
        return 0;
    }

    public boolean jdbcCompliant() {
        return false;
    }

    public Logger getParentLogger() throws SQLFeatureNotSupportedException {
        throw new SQLFeatureNotSupportedException();
    }
}
