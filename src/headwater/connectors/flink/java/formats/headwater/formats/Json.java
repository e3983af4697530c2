package headwater.formats;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonParser;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonToken;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.io.JsonStringEncoder;
import org.apache.flink.table.data.RowData;

/** A row as an object. Numbers stay text until their column reads them, so none is rounded on the way. */
final class Json {
    private static final JsonFactory FACTORY = new JsonFactory();

    private Json() {}

    /** Of the layout's fields. One that the object lacks is null. */
    static String[] texts(String object, Layout layout) throws Unfit {
        String[] texts = new String[layout.fields.length];
        boolean[] isExact = new boolean[texts.length];
        try {
            JsonParser parser = opened(object);
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                int at = layout.position(name);
                JsonToken token = parser.nextToken();
                boolean isOwn = at >= 0 && layout.fields[at].name.equals(name);
                if (at < 0 || isExact[at] && !isOwn) {
                    parser.skipChildren();
                    continue;
                }
                boolean isPlain = token == JsonToken.VALUE_STRING && layout.fields[at].kind != Kind.JSON;
                texts[at] = isPlain ? parser.getText() : spelt(parser, object);
                isExact[at] = isOwn;
            }
            close(parser);
        } catch (IOException error) {
            throw malformed();
        }
        return texts;
    }

    /** Each as it is spelt. */
    static Map<String, String> members(String object) throws Unfit {
        Map<String, String> members = new HashMap<String, String>();
        try {
            JsonParser parser = opened(object);
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                parser.nextToken();
                members.put(name, spelt(parser, object));
            }
            close(parser);
        } catch (IOException error) {
            throw malformed();
        }
        return members;
    }

    private static JsonParser opened(String object) throws IOException, Unfit {
        JsonParser parser = FACTORY.createParser(object.toCharArray());
        if (parser.nextToken() != JsonToken.START_OBJECT) throw new Unfit("is not a JSON object");
        return parser;
    }

    private static void close(JsonParser parser) throws IOException, Unfit {
        if (parser.nextToken() != null) throw malformed();
        parser.close();
    }

    private static Unfit malformed() {
        return new Unfit("is not valid JSON");
    }

    private static String spelt(JsonParser parser, String object) throws IOException {
        JsonToken token = parser.currentToken();
        if (token == JsonToken.VALUE_NULL) return null;
        if (token.isNumeric() || token.isBoolean()) return parser.getText();
        int start = (int) parser.getTokenLocation().getCharOffset();
        parser.finishToken();
        parser.skipChildren();
        return object.substring(start, (int) parser.getCurrentLocation().getCharOffset());
    }

    /** On one line. */
    static String of(RowData row, Layout layout) {
        StringBuilder object = new StringBuilder(256);
        for (int at = 0; at < layout.fields.length; at++) {
            Field field = layout.fields[at];
            quote(field.name, object.append(at == 0 ? '{' : ','));
            append(field.text(row, at), field, layout, object.append(':'));
        }
        return object.append('}').toString();
    }

    private static void append(String text, Field field, Layout layout, StringBuilder object) {
        if (text == null) {
            object.append("null");
            return;
        }
        switch (field.kind) {
            case BOOLEAN: case TINYINT: case SMALLINT: case INT: case BIGINT: case DECIMAL:
                object.append(text);
                break;
            case FLOAT: case DOUBLE:
                // JSON has no number for NaN and the infinities.
                if (Character.isDigit(text.charAt(text.length() - 1))) object.append(text);
                else quote(text, object);
                break;
            case JSON:
                if (!isDocument(text)) {
                    throw new IllegalArgumentException(malformed().of(field.name, text).at(layout.label));
                }
                // In valid JSON, a line end can only stand between tokens.
                object.append(text.replace('\n', ' ').replace('\r', ' '));
                break;
            default:
                quote(text, object);
        }
    }

    private static boolean isDocument(String text) {
        try {
            JsonParser parser = FACTORY.createParser(text.toCharArray());
            boolean hasValue = parser.nextToken() != null;
            parser.skipChildren();
            boolean hasMore = parser.nextToken() != null;
            parser.close();
            return hasValue && !hasMore;
        } catch (IOException error) {
            return false;
        }
    }

    private static void quote(String text, StringBuilder object) {
        JsonStringEncoder.getInstance().quoteAsString(text, object.append('"'));
        object.append('"');
    }
}
