package headwater.flink;

import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;

/** Comparing as DuckDB does: text by code point, NaN as the greatest number, and the two zeros as one. */
final class Values {
    /** Flink compares some strings by UTF-16 and others by UTF-8. On these keys the two agree. */
    public static String textKey(String x) {
        return new String(x.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1);
    }

    public static String textOfKey(String key) {
        return new String(key.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8);
    }

    public static Long numberKey(double x) {
        long bits = Double.doubleToLongBits(x == 0 ? 0.0 : x);
        return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
    }

    public static Double numberOfKey(long key) {
        return Double.longBitsToDouble(key < 0 ? key ^ Long.MAX_VALUE : key);
    }

    public static Object greatest(Object... values) {
        return extreme(values, 1);
    }

    public static Object least(Object... values) {
        return extreme(values, -1);
    }

    public static Object unless(Object x, Object condition) {
        return Boolean.TRUE.equals(condition) ? null : x;
    }

    public static String unlisted(Object x, String complaint) {
        return x == null ? null : (String) unfit(x, complaint);
    }

    private static Object extreme(Object[] values, int sign) {
        Object best = null;
        for (Object value : values) {
            if (value != null && (best == null || sign * key(value).compareTo(key(best)) > 0)) {
                best = value;
            }
        }
        return best;
    }

    private static Comparable key(Object x) {
        if (x instanceof String) {
            return textKey((String) x);
        }
        if (x instanceof Double || x instanceof Float) {
            return numberKey(((Number) x).doubleValue());
        }
        return (Comparable) x;
    }

    /** NULL if there is no complaint. Otherwise the job fails with it, and the value stands for its {}. */
    static Object unfit(Object x, String complaint) {
        if (complaint.isEmpty()) {
            return null;
        }
        String text = Spelling.toText(x, "UTC");
        String shown = text.length() > 60 ? Texts.left(text, 60) : text;
        throw new IllegalArgumentException(complaint.replace("{}", "\"" + shown + "\""));
    }

    static BigDecimal exact(Number x) {
        return x instanceof BigDecimal ? (BigDecimal) x : BigDecimal.valueOf(x.longValue());
    }
}
