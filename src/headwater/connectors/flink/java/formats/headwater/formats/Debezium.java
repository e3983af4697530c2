package headwater.formats;

import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/** Changes in Debezium's envelope. With a key they are upserts, which may repeat and need no old row. */
final class Debezium {
    private static final String UNAVAILABLE = "__debezium_unavailable_value";

    private Debezium() {}

    static RowData[] changes(String message, Layout layout) throws Unfit {
        Map<String, String> envelope = Json.members(message);
        if (envelope.containsKey("payload") && !envelope.containsKey("op")) {
            if (envelope.get("payload") == null) return new RowData[0];
            envelope = Json.members((String) envelope.get("payload"));
        }
        String operation = String.valueOf(envelope.get("op")).replace("\"", "");
        boolean isKeyed = layout.hasKey();
        if (operation.equals("c") || operation.equals("r") || operation.equals("u") && isKeyed) {
            return new RowData[] {row(envelope, "after", isKeyed ? RowKind.UPDATE_AFTER : RowKind.INSERT, layout)};
        }
        if (operation.equals("u")) {
            RowData old = row(envelope, "before", RowKind.UPDATE_BEFORE, layout);
            return new RowData[] {old, row(envelope, "after", RowKind.UPDATE_AFTER, layout)};
        }
        if (operation.equals("d")) return new RowData[] {row(envelope, "before", RowKind.DELETE, layout)};
        throw new Unfit("is not one of Debezium's changes of a row: its op is not c, r, u or d");
    }

    private static RowData row(Map<String, String> envelope, String part, RowKind kind, Layout layout) throws Unfit {
        String object = (String) envelope.get(part);
        if (object == null) throw new Unfit("has no row under " + part + (layout.hasKey() ? "" : "; give the source a key"));
        String[] texts = Json.texts(object, layout);
        GenericRowData row = new GenericRowData(kind, texts.length);
        boolean isKeyAlone = kind == RowKind.DELETE && layout.hasKey();
        for (int at = 0; at < texts.length; at++) {
            Field field = layout.fields[at];
            if (isKeyAlone && !field.isKey) continue;
            if (UNAVAILABLE.equals(texts[at])) throw new Unfit(field.name, "was not sent; use REPLICA IDENTITY FULL");
            row.setField(at, field.read(texts[at]));
        }
        return row;
    }

    static String of(RowData row, Layout layout) {
        String object = Json.of(row, layout);
        if (row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER) {
            return "{\"before\":null,\"after\":" + object + ",\"op\":\"c\"}";
        }
        return "{\"before\":" + object + ",\"after\":null,\"op\":\"d\"}";
    }
}
