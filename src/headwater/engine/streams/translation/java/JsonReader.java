package headwater.flink;

import java.util.regex.Pattern;

/** Reads what DuckDB reads: JSON, with NaN, Infinity and a comma after the last item. */
final class JsonReader {
    private static final Pattern WORD =
        Pattern.compile("-?(0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d+)?|true|false|null|-?(?i:nan|inf|infinity)");
    private static final int MOST_DEPTH = 1000;
    private final String text;
    private int at;

    JsonReader(String text) {
        this.text = text;
    }

    Json whole() {
        Json found = value(0);
        next();
        if (at < text.length()) {
            throw malformed();
        }
        return found;
    }

    private Json value(int depth) {
        char first = next();
        if (first == '"') {
            return new Json(first, string());
        }
        if (first == '{' || first == '[') {
            return container(first, depth);
        }
        int start = at;
        while (at < text.length() && ",]} \t\r\n".indexOf(text.charAt(at)) < 0) {
            at++;
        }
        String word = text.substring(start, at);
        if (!WORD.matcher(word).matches()) {
            throw malformed();
        }
        return new Json((char) 0, word);
    }

    private Json container(char kind, int depth) {
        if (depth == MOST_DEPTH) {
            throw new IllegalArgumentException("on Flink, JSON is nested at most " + MOST_DEPTH + " deep");
        }
        Json found = new Json(kind, null);
        char end = kind == '{' ? '}' : ']';
        at++;
        while (next() != end) {
            if (kind == '{') {
                found.keys.add(string());
                expect(':');
            }
            found.items.add(value(depth + 1));
            if (next() != end) {
                expect(',');
            }
        }
        at++;
        return found;
    }

    private String string() {
        expect('"');
        StringBuilder read = new StringBuilder();
        for (char c = take(); c != '"'; c = take()) {
            if (c != '\\') {
                read.append(c);
                continue;
            }
            char escape = take();
            int plain = "\"\\/bfnrt".indexOf(escape);
            if (plain >= 0) {
                read.append("\"\\/\b\f\n\r\t".charAt(plain));
                continue;
            }
            char unit = unit(escape);
            read.append(unit);
            if (Character.isSurrogate(unit)) {
                char low = take() == '\\' ? unit(take()) : ' ';
                if (!Character.isSurrogatePair(unit, low)) {
                    throw malformed();
                }
                read.append(low);
            }
        }
        return read.toString();
    }

    private char unit(char escape) {
        String digits = text.substring(at, Math.min(at + 4, text.length()));
        if (escape != 'u' || !digits.matches("[0-9a-fA-F]{4}")) {
            throw malformed();
        }
        at += 4;
        return (char) Integer.parseInt(digits, 16);
    }

    private char take() {
        if (at == text.length() || text.charAt(at) < ' ') {
            throw malformed();
        }
        return text.charAt(at++);
    }

    private void expect(char wanted) {
        if (next() != wanted) {
            throw malformed();
        }
        at++;
    }

    /** The next character that is no white space; 0 at the end. */
    private char next() {
        while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
        return at < text.length() ? text.charAt(at) : (char) 0;
    }

    private IllegalArgumentException malformed() {
        return new IllegalArgumentException("Malformed JSON at character " + (at + 1) + " of " + Texts.left(text, 60));
    }
}
