package headwater.flink;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;

/** Values as DuckDB's text for them. */
final class Spelling {
    public static String toText(Object x, String zone) {
        if (x == null) {
            return null;
        }
        if (x instanceof BigDecimal) {
            return ((BigDecimal) x).toPlainString();
        }
        if (x instanceof Double) {
            return shortest(((Double) x).doubleValue());
        }
        if (x instanceof LocalDateTime) {
            return wallTime((LocalDateTime) x);
        }
        if (x instanceof Instant) {
            ZonedDateTime there = ((Instant) x).atZone(ZoneId.of(zone));
            int seconds = there.getOffset().getTotalSeconds();
            int minutes = Math.abs(seconds) / 60;
            String offset = padded(minutes / 60, 2) + (minutes % 60 == 0 ? "" : ":" + padded(minutes % 60, 2));
            return wallTime(there.toLocalDateTime()) + (seconds < 0 ? "-" : "+") + offset;
        }
        return x.toString();
    }

    /** Of a decimal with no digit before its point. */
    public static String fractionToText(BigDecimal x) {
        return x.toPlainString().replace("0.", ".");
    }

    public static String formatted(LocalDateTime x, String pattern) {
        StringBuilder text = new StringBuilder();
        for (int at = 0; at < pattern.length(); at++) {
            if (pattern.charAt(at) != '%') {
                text.append(pattern.charAt(at));
                continue;
            }
            switch (pattern.charAt(++at)) {
                case 'Y': text.append(padded(x.getYear(), 4)); break;
                case 'm': text.append(padded(x.getMonthValue(), 2)); break;
                case 'd': text.append(padded(x.getDayOfMonth(), 2)); break;
                case 'H': text.append(padded(x.getHour(), 2)); break;
                case 'M': text.append(padded(x.getMinute(), 2)); break;
                case 'S': text.append(padded(x.getSecond(), 2)); break;
                case 'f': text.append(padded(x.getNano() / 1000, 6)); break;
                default: text.append('%');
            }
        }
        return text.toString();
    }

    private static String wallTime(LocalDateTime x) {
        String fraction = x.getNano() == 0 ? "" : "." + padded(x.getNano(), 9).replaceAll("0+$", "");
        return formatted(x, "%Y-%m-%d %H:%M:%S") + fraction;
    }

    private static String padded(int number, int width) {
        String digits = Integer.toString(number);
        return "000000000".substring(0, Math.max(width - digits.length(), 0)) + digits;
    }

    /** Before Java 19, Double.toString gives more digits than some numbers need. */
    private static String shortest(double x) {
        if (Double.isNaN(x) || Double.isInfinite(x)) {
            return Double.isNaN(x) ? "nan" : x > 0 ? "inf" : "-inf";
        }
        if (x == 0) {
            return Double.toString(x);
        }
        BigDecimal whole = new BigDecimal(x);
        BigDecimal found = null;
        for (int digits = 1; found == null; digits++) {
            BigDecimal near = whole.round(new MathContext(digits, RoundingMode.HALF_EVEN));
            // At a power of two, the numbers that read as it reach further up than down.
            BigDecimal above = whole.round(new MathContext(digits, RoundingMode.UP));
            found = reads(near, x) ? near : reads(above, x) ? above : null;
        }
        found = found.stripTrailingZeros();
        int exponent = found.precision() - found.scale() - 1;
        if (exponent >= -4 && exponent < 16) {
            return found.setScale(Math.max(found.scale(), 1)).toPlainString();
        }
        String sign = exponent < 0 ? "e-" : "e+";
        return found.movePointLeft(exponent).stripTrailingZeros().toPlainString() + sign + padded(Math.abs(exponent), 2);
    }

    private static boolean reads(BigDecimal digits, double x) {
        return Double.parseDouble(digits.toString()) == x;
    }
}
