package headwater.formats;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** A row as a record of RFC 4180. An empty field is NULL, and `""` is the empty text. */
final class Csv {
    private Csv() {}

    static String[] split(String record) throws Unfit {
        List<String> values = new ArrayList<String>();
        for (int at = 0; at <= record.length(); at++) {
            if (record.startsWith("\"", at)) {
                int end = closingQuote(record, at);
                values.add(record.substring(at + 1, end).replace("\"\"", "\""));
                at = end + 1;
                if (at < record.length() && record.charAt(at) != ',') throw new Unfit("has text after a closing quote");
            } else {
                int comma = record.indexOf(',', at), end = comma < 0 ? record.length() : comma;
                values.add(end == at ? null : record.substring(at, end));
                at = end;
            }
        }
        return (String[]) values.toArray(new String[0]);
    }

    private static int closingQuote(String record, int opening) throws Unfit {
        int at = record.indexOf('"', opening + 1);
        while (at >= 0 && record.startsWith("\"\"", at)) at = record.indexOf('"', at + 2);
        if (at < 0) throw new Unfit("has a quote that is never closed");
        return at;
    }

    /** Of the layout's fields: by a header's names, or with none by position. */
    static String[] texts(String record, String[] header, Layout layout) throws Unfit {
        String[] values = split(record), texts = new String[layout.fields.length];
        int expected = header == null ? texts.length : header.length;
        if (values.length != expected) throw new Unfit("has " + values.length + " fields, not " + expected);
        for (int at = 0; at < texts.length; at++) {
            Field field = layout.fields[at];
            String value = values[header == null ? at : position(field.name, header)];
            // Some programs quote every field.
            texts[at] = field.kind != Kind.TEXT && "".equals(value) ? null : value;
        }
        return texts;
    }

    private static int position(String name, String[] header) throws Unfit {
        int alike = -1;
        for (int at = 0; at < header.length; at++) {
            if (name.equals(header[at])) return at;
            if (name.equalsIgnoreCase(header[at])) alike = at;
        }
        if (alike < 0) throw new Unfit(name, "is not in the file's header");
        return alike;
    }

    static String header(Layout layout) {
        StringBuilder record = new StringBuilder();
        for (int at = 0; at < layout.fields.length; at++) append(layout.fields[at].name, at, record);
        return record.toString();
    }

    static String of(RowData row, Layout layout) {
        StringBuilder record = new StringBuilder(256);
        for (int at = 0; at < layout.fields.length; at++) append(layout.fields[at].text(row, at), at, record);
        return record.toString();
    }

    private static void append(String text, int position, StringBuilder record) {
        if (position > 0) record.append(',');
        if (text == null) return;
        boolean isPlain = !text.isEmpty();
        for (int at = 0; isPlain && at < text.length(); at++) isPlain = ",\"\r\n".indexOf(text.charAt(at)) < 0;
        record.append(isPlain ? text : "\"" + text.replace("\"", "\"\"") + "\"");
    }
}
