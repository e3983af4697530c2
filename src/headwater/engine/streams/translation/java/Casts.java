package headwater.flink;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Casts to numbers and booleans. A `rule` of "whole" is that of a cast node, and any other that of SQL.
 * What does not fit goes to `Values.unfit` with the `complaint`.
 */
final class Casts {
    private static final Pattern NUMBER = Pattern.compile("[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d{1,4})?");
    private static final Pattern SPECIAL = Pattern.compile("(?i)[+-]?(nan|inf|infinity)");
    // DuckDB reads some of these, each type by a grammar of its own.
    private static final Pattern ODD = Pattern.compile(
        "(?i)0x[0-9a-f_]+|0b[01_]+|[+-]?[\\d.]+_\\d[\\d_.e+-]*|[+-]?\\.?|[+-]?[\\d.]+e[\\d_.e+-]*|[+-]?nan\\(\\w*\\)");

    public static Long toInteger(Object x, long least, long greatest, String rule, String complaint) {
        if (isAbsent(x, rule)) {
            return null;
        }
        if (x instanceof Long || x instanceof Integer) {
            long whole = ((Number) x).longValue();
            return whole >= least && whole <= greatest ? Long.valueOf(whole) : (Long) Values.unfit(x, complaint);
        }
        BigDecimal exact = exactly(x, 0, rule);
        if (exact == null
                || exact.compareTo(BigDecimal.valueOf(least)) < 0
                || exact.compareTo(BigDecimal.valueOf(greatest)) > 0) {
            return (Long) Values.unfit(x, complaint);
        }
        return exact.longValue();
    }

    public static BigDecimal toDecimal(Object x, String rule, String complaint, int precision, int scale) {
        if (isAbsent(x, rule)) {
            return null;
        }
        BigDecimal exact = exactly(x, scale, rule);
        if (exact == null || !Numbers.fits(exact, precision, scale)) {
            return (BigDecimal) Values.unfit(x, complaint);
        }
        return exact;
    }

    public static Double toDouble(Object x, String rule, String complaint) {
        if (isAbsent(x, rule)) {
            return null;
        }
        if (x instanceof BigDecimal) {
            return Numbers.doubleOf((BigDecimal) x);
        }
        String text = floating((String) x, rule);
        if (text == null || overflows(text, Double.parseDouble(text), rule)) {
            return (Double) Values.unfit(x, complaint);
        }
        return Double.valueOf(text);
    }

    public static Float toReal(Object x, String rule, String complaint) {
        if (isAbsent(x, rule)) {
            return null;
        }
        if (x instanceof Double) {
            float near = ((Double) x).floatValue();
            boolean fits = !Float.isInfinite(near) || ((Double) x).isInfinite();
            return fits ? Float.valueOf(near) : (Float) Values.unfit(x, complaint);
        }
        String text = floating((String) x, rule);
        if (text == null || overflows(text, Float.parseFloat(text), rule)) {
            return (Float) Values.unfit(x, complaint);
        }
        return Float.valueOf(text);
    }

    public static Boolean toBoolean(Object x, String rule, String complaint) {
        if (isAbsent(x, rule)) {
            return null;
        }
        if (x instanceof Number) {
            double near = ((Number) x).doubleValue();
            boolean isOne = x instanceof BigDecimal ? BigDecimal.ONE.compareTo((BigDecimal) x) == 0 : near == 1;
            if (near == 0 || isOne || !rule.equals("whole")) {
                return near != 0;
            }
            return (Boolean) Values.unfit(x, complaint);
        }
        switch (((String) x).toLowerCase(Locale.ROOT)) {
            case "true": case "t": case "yes": case "y": case "1": return true;
            case "false": case "f": case "no": case "n": case "0": return false;
            default: return (Boolean) Values.unfit(x, complaint);
        }
    }

    public static String toLength(String x, int length, String complaint) {
        return x.codePointCount(0, x.length()) <= length ? x : (String) Values.unfit(x, complaint);
    }

    static boolean isAbsent(Object x, String rule) {
        return x == null || (rule.equals("whole") && x instanceof String && Texts.isBlank((String) x));
    }

    /** Without ASCII's white space around it. */
    static String stripped(String x) {
        return Texts.trimOf(x, " \t\n\013\f\r", "both");
    }

    static IllegalArgumentException unsure(String x, String kind) {
        String shown = Texts.left(x, 60);
        return new IllegalArgumentException("on Flink, \"" + shown + "\" cannot be read as " + kind);
    }

    /** At that scale; null if that would round it, or it is no number. */
    private static BigDecimal exactly(Object x, int scale, String rule) {
        if (x instanceof Boolean) {
            return BigDecimal.valueOf(((Boolean) x).booleanValue() ? 1L : 0L).setScale(scale);
        }
        boolean isDouble = x instanceof Double;
        String text = isDouble ? Spelling.toText(x, "UTC") : x instanceof String ? stripped((String) x) : null;
        if (text != null && !isNumber(text, rule)) {
            return null;
        }
        BigDecimal given = text == null ? Values.exact((Number) x) : new BigDecimal(text);
        BigDecimal near = isDouble ? Numbers.decimalOf(((Number) x).doubleValue(), scale) : given;
        if (near == null) {
            return null;
        }
        near = near.setScale(scale, RoundingMode.HALF_UP);
        if (text != null && (text.indexOf('e') >= 0 || text.indexOf('E') >= 0)) {
            return Numbers.doubleOf(near) == Double.parseDouble(text) ? near : null;
        }
        return given.scale() <= scale || given.stripTrailingZeros().scale() <= scale ? near : null;
    }

    private static boolean isNumber(String text, String rule) {
        if (NUMBER.matcher(text).matches()) {
            return true;
        }
        boolean isCode = rule.equals("whole") && text.matches(".*[_xXbB].*");
        if (!isCode && !text.isEmpty() && ODD.matcher(text).matches()) {
            throw unsure(text, "a number");
        }
        return false;
    }

    /** As Java spells it; null if it is no number. */
    private static String floating(String x, String rule) {
        String text = stripped(x);
        if (SPECIAL.matcher(text).matches()) {
            boolean isNan = text.toLowerCase(Locale.ROOT).endsWith("nan");
            return isNan ? "NaN" : text.startsWith("-") ? "-Infinity" : "Infinity";
        }
        return isNumber(text, rule) ? text : null;
    }

    private static boolean overflows(String text, double value, String rule) {
        return rule.equals("whole") && Double.isInfinite(value) && !text.endsWith("Infinity");
    }
}
