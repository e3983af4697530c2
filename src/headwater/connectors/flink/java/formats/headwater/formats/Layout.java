package headwater.formats;

import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;

/** What `engine/streams/tables/layouts.py` says of a table. */
public final class Layout implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final ConfigOption OPTION = ConfigOptions.key("layout").stringType().noDefaultValue();
    private static final int MOST_KEPT = 64 << 10;

    /** Names the table in messages. */
    public String label;
    /** `json`, `csv`, `debezium-json` or `key`; or a database's system. */
    public String format;
    public Field[] fields;
    /** The folder that no file may lie outside of. */
    public String root;
    /** Records that do not fit are passed over. */
    public boolean skipsDirt;
    /** The rows are the places, columns, causes and texts of the records that do not fit. */
    public boolean givesDirt;

    private final Map<String, Integer> exact = new HashMap<String, Integer>();
    private final Map<String, Integer> folded = new HashMap<String, Integer>();

    public static Layout parse(String text) {
        Layout layout;
        try {
            layout = (Layout) new ObjectMapper().readValue(text, Layout.class);
        } catch (IOException error) {
            throw new IllegalArgumentException("the table's layout cannot be read", error);
        }
        for (int at = 0; at < layout.fields.length; at++) {
            layout.exact.put(layout.fields[at].name, Integer.valueOf(at));
            layout.folded.put(layout.fields[at].name.toLowerCase(Locale.ROOT), Integer.valueOf(at));
        }
        return layout;
    }

    static Layout of(ReadableConfig options) {
        return parse((String) options.get(OPTION));
    }

    static Set options() {
        return Collections.singleton(OPTION);
    }

    /** Of the field with this name, else of one that has it in another letter case, else -1. */
    public int position(String name) {
        Integer found = (Integer) exact.get(name);
        if (found == null) found = (Integer) folded.get(name.toLowerCase(Locale.ROOT));
        return found == null ? -1 : found.intValue();
    }

    boolean hasKey() {
        for (Field field : fields) {
            if (field.isKey) return true;
        }
        return false;
    }

    GenericRowData row(String[] texts) throws Unfit {
        GenericRowData row = new GenericRowData(fields.length);
        for (int at = 0; at < fields.length; at++) row.setField(at, fields[at].read(texts[at]));
        return row;
    }

    /** What takes the place of a record that does not fit: a row, or null for nothing. */
    RowData instead(Unfit unfit, String place, byte[] record) throws IOException {
        if (skipsDirt) return null;
        String text = new String(record, 0, Math.min(record.length, MOST_KEPT), StandardCharsets.UTF_8);
        if (!givesDirt) {
            // Kafka's connector tells neither a format nor the user which message it is.
            throw new IOException(unfit.at(label + ", " + (place == null ? "message " + Unfit.shown(text) : place)));
        }
        String[] parts = {place, unfit.column, unfit.getMessage(), text};
        GenericRowData row = new GenericRowData(parts.length);
        for (int at = 0; at < parts.length; at++) row.setField(at, BinaryStringData.fromString(parts[at]));
        return row;
    }

    static String decoded(byte[] record) throws Unfit {
        try {
            return StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(record)).toString();
        } catch (CharacterCodingException error) {
            throw new Unfit("is not UTF-8");
        }
    }
}
