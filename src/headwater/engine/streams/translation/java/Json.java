package headwater.flink;

import java.util.ArrayList;
import java.util.List;

/** A part of a document. Its `kind` is the bracket or quote that opens it, or 0 for a number or a word. */
final class Json {
    final char kind;
    final String text;
    final List keys;
    final List items;

    Json(char kind, String text) {
        this.kind = kind;
        this.text = text;
        this.keys = kind == '{' ? new ArrayList() : null;
        this.items = text == null ? new ArrayList() : null;
    }

    boolean isNull() {
        return kind == 0 && text.equals("null");
    }

    /** By a key, of which the first counts, or by a place, which may be counted from the end. */
    Json child(Object step) {
        long at = -1;
        if (kind == '{') {
            at = keys.indexOf(step);
        } else if (kind == '[' && step instanceof Long) {
            at = ((Long) step).longValue();
            at += at < 0 ? items.size() : 0;
        }
        return at >= 0 && at < items.size() ? (Json) items.get((int) at) : null;
    }

    public String toString() {
        if (text != null) {
            return kind == 0 ? text : quoted(text);
        }
        StringBuilder written = new StringBuilder().append(kind);
        for (int n = 0; n < items.size(); n++) {
            written.append(n == 0 ? "" : ",");
            written.append(keys == null ? "" : quoted((String) keys.get(n)) + ":").append(items.get(n).toString());
        }
        return written.append(kind == '{' ? '}' : ']').toString();
    }

    private static String quoted(String text) {
        StringBuilder written = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            int escape = "\"\\\b\f\n\r\t".indexOf(c);
            if (escape >= 0) {
                written.append('\\').append("\"\\bfnrt".charAt(escape));
            } else if (c < ' ') {
                written.append('\\').append(String.format("u%04X", new Object[] {Integer.valueOf((int) c)}));
            } else {
                written.append(c);
            }
        }
        return written.append('"').toString();
    }
}
