package headwater.formats;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.regex.Pattern;
import org.apache.flink.table.data.DecimalData;

/** Numbers, to and from their text. */
final class Numbers {
    private static final Pattern NUMBER = Pattern.compile("[+-]?(\\d{1,999}+(\\.\\d{0,999}+)?|\\.\\d{1,999}+)([eE][+-]?\\d{1,4})?");
    private static final Pattern NOT_FINITE = Pattern.compile("(?i)[+-]?(nan|inf|infinity)");
    private static final BigDecimal MOST_UNSIGNED = new BigDecimal("18446744073709551615");
    /** Each of these types holds any number of so many digits. */
    private static final int LONG_DIGITS = 18;
    private static final int DOUBLE_DIGITS = 15;
    private static final int SINGLE_DIGITS = 6;

    private Numbers() {}

    static long integer(String text, Field field) throws Unfit {
        long value;
        if (text.length() <= LONG_DIGITS && isInteger(text)) {
            value = Long.parseLong(text);
        } else {
            BigDecimal number = number(text, "an integer").stripTrailingZeros();
            if (number.scale() > 0) throw new Unfit("would lose its fraction in " + field.type);
            if (number.toBigInteger().bitLength() > 63) throw outOfRange(field);
            value = number.longValue();
        }
        if (value < field.least || value > field.most) throw outOfRange(field);
        return value;
    }

    static DecimalData decimal(String text, Field field) throws Unfit {
        BigDecimal number = number(text, "a number");
        if (number.scale() > field.scale && number.stripTrailingZeros().scale() > field.scale) {
            throw new Unfit("would be rounded in " + field.type);
        }
        DecimalData value = DecimalData.fromBigDecimal(number, field.size, field.scale);
        boolean isUnsigned = field.type.endsWith("unsigned");
        if (value == null || isUnsigned && (number.signum() < 0 || number.compareTo(MOST_UNSIGNED) > 0)) {
            throw outOfRange(field);
        }
        return value;
    }

    static double floating(String text, Field field) throws Unfit {
        if (!NUMBER.matcher(text).matches()) return notFinite(text);
        boolean isSingle = field.kind == Kind.FLOAT;
        double value = isSingle ? (double) Float.parseFloat(text) : Double.parseDouble(text);
        if (Double.isInfinite(value) || value == 0 && new BigDecimal(text).signum() != 0) throw outOfRange(field);
        if (isSingle || text.length() > DOUBLE_DIGITS && isInteger(text)) {
            BigDecimal number = new BigDecimal(text).stripTrailingZeros();
            if (new BigDecimal(value).subtract(number).abs().compareTo(number.ulp()) >= 0) {
                throw new Unfit("would be rounded in " + field.type);
            }
        }
        return value;
    }

    /** Java's own text can have more digits, which Headwater's readers take for a number that is no real. */
    static String shortest(float value) {
        if (value == 0 || Float.isNaN(value) || Float.isInfinite(value)) return Float.toString(value);
        BigDecimal exact = new BigDecimal((double) value);
        for (int digits = Math.abs(value) < Float.MIN_NORMAL ? 1 : SINGLE_DIGITS; ; digits++) {
            BigDecimal near = exact.round(new MathContext(digits, RoundingMode.HALF_EVEN)).stripTrailingZeros();
            String text = near.scale() < 0 && near.scale() > -SINGLE_DIGITS ? near.toPlainString() : near.toString();
            if (Float.parseFloat(text) == value) return text;
        }
    }

    private static double notFinite(String text) throws Unfit {
        if (!NOT_FINITE.matcher(text).matches()) throw new Unfit("is not a number");
        if (text.endsWith("n") || text.endsWith("N")) return Double.NaN;
        return text.startsWith("-") ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
    }

    private static boolean isInteger(String text) {
        int first = text.startsWith("-") ? 1 : 0;
        for (int at = first; at < text.length(); at++) {
            if (text.charAt(at) < '0' || text.charAt(at) > '9') return false;
        }
        return text.length() > first;
    }

    private static BigDecimal number(String text, String expected) throws Unfit {
        if (!NUMBER.matcher(text).matches()) throw new Unfit("is not " + expected);
        return new BigDecimal(text);
    }

    private static Unfit outOfRange(Field field) {
        return new Unfit("is out of range for " + field.type);
    }
}
