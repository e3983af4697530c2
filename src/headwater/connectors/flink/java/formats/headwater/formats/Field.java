package headwater.formats;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.util.StringUtils;

/** A column, between Flink's values and their text. What fits is as in `connectors/values/scalars.py`. */
public final class Field implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Pattern HEX = Pattern.compile("\\\\x[0-9a-fA-F]*+");
    private static final Pattern UUID_DIGITS = Pattern.compile("[0-9a-f]{32}");
    private static final Map<String, Boolean> TRUTHS = new HashMap<String, Boolean>();

    static {
        for (String word : "t true 1 y yes on".split(" ")) TRUTHS.put(word, Boolean.TRUE);
        for (String word : "f false 0 n no off".split(" ")) TRUTHS.put(word, Boolean.FALSE);
    }

    public String name;
    public Kind kind;
    /** The logical type, for messages. */
    public String type;
    /** Of an integer. */
    public long least;
    public long most;
    /** Digits of a decimal or of a second; characters of text; bytes of binary. */
    public int size = Integer.MAX_VALUE;
    public int scale;
    public boolean isKey;
    public boolean isRequired;
    /** A finer part of a second is dropped, and no fault. */
    public boolean isCut;

    /** Exactly, or not at all. Null is NULL. */
    public Object read(String text) throws Unfit {
        if (text == null) {
            if (isRequired) throw new Unfit(name, "is NULL, which " + (isKey ? "a key" : "a row's time") + " cannot be");
            return null;
        }
        try {
            return kind == Kind.TEXT || kind == Kind.JSON ? characters(text) : scalar(text.trim());
        } catch (Unfit unfit) {
            throw unfit.of(name, text);
        }
    }

    private Object scalar(String text) throws Unfit {
        switch (kind) {
            case BOOLEAN:
                Object truth = TRUTHS.get(text.toLowerCase(Locale.ROOT));
                if (truth == null) throw new Unfit("is not true or false");
                return truth;
            case TINYINT:
                return Byte.valueOf((byte) Numbers.integer(text, this));
            case SMALLINT:
                return Short.valueOf((short) Numbers.integer(text, this));
            case INT:
                return Integer.valueOf((int) Numbers.integer(text, this));
            case BIGINT:
                return Long.valueOf(Numbers.integer(text, this));
            case DECIMAL:
                return Numbers.decimal(text, this);
            case FLOAT:
                return Float.valueOf((float) Numbers.floating(text, this));
            case DOUBLE:
                return Double.valueOf(Numbers.floating(text, this));
            case DATE:
                return Integer.valueOf(Times.date(text, this));
            case TIME:
                return Integer.valueOf(Times.time(text, this));
            case BINARY:
                return bytes(text);
            case UUID:
                return uuid(text);
            default:
                return Times.timestamp(text, this);
        }
    }

    private Object characters(String text) throws Unfit {
        int count = 0;
        for (int at = 0; at < text.length(); count++) {
            int point = text.codePointAt(at);
            if (point >= 0xD800 && point <= 0xDFFF) throw new Unfit("holds half of a surrogate pair");
            at += Character.charCount(point);
        }
        if (count > size) throw new Unfit("is too long for " + type);
        return BinaryStringData.fromString(text);
    }

    private Object bytes(String text) throws Unfit {
        if (text.length() % 2 == 1 || !HEX.matcher(text).matches()) throw new Unfit("is not \\x and hex digits");
        if (text.length() / 2 - 1 > size) throw new Unfit("is too long for " + type);
        return StringUtils.hexStringToByte(text.substring(2));
    }

    private static Object uuid(String text) throws Unfit {
        String digits = text.replace("{", "").replace("}", "").replace("-", "").toLowerCase(Locale.ROOT);
        if (!UUID_DIGITS.matcher(digits).matches()) throw new Unfit("is not a UUID");
        StringBuilder spelt = new StringBuilder(digits);
        for (int at = 20; at >= 8; at -= 4) spelt.insert(at, '-');
        return BinaryStringData.fromString(spelt.toString());
    }

    /** As Headwater's own writers spell it. Null is NULL. */
    public String text(RowData row, int at) {
        if (row.isNullAt(at)) return null;
        switch (kind) {
            case BOOLEAN:
                return String.valueOf(row.getBoolean(at));
            case TINYINT:
                return Byte.toString(row.getByte(at));
            case SMALLINT:
                return Short.toString(row.getShort(at));
            case INT:
                return Integer.toString(row.getInt(at));
            case BIGINT:
                return Long.toString(row.getLong(at));
            case DECIMAL:
                return row.getDecimal(at, size, scale).toBigDecimal().toPlainString();
            case FLOAT:
                return Numbers.shortest(row.getFloat(at));
            case DOUBLE:
                return Double.toString(row.getDouble(at));
            case DATE:
                return Times.dateText(row.getInt(at));
            case TIME:
                return Times.timeText(row.getInt(at) * 1000000L);
            case TIMESTAMP:
                return Times.timestampText(row.getTimestamp(at, size));
            case TIMESTAMPTZ:
                return Times.timestampText(row.getTimestamp(at, size)) + Times.UTC;
            case BINARY:
                return "\\x" + StringUtils.byteToHexString(row.getBinary(at));
            default:
                return row.getString(at).toString();
        }
    }
}
