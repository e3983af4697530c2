package headwater.flink;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/** Arithmetic that fails where Flink's own would wrap around, round, or give NULL. */
final class Numbers {
    private static final double[] TENS = new double[309];
    private static final int SUMMABLE_DIGITS = 28;

    static {
        for (int n = 0; n < TENS.length; n++) {
            TENS[n] = Double.parseDouble("1e" + n);
        }
    }

    public static Long add(long a, long b) {
        long sum = a + b;
        if (((a ^ sum) & (b ^ sum)) < 0) {
            throw overflow(a + " + " + b, "bigint");
        }
        return sum;
    }

    public static Long subtract(long a, long b) {
        long difference = a - b;
        if (((a ^ b) & (a ^ difference)) < 0) {
            throw overflow(a + " - " + b, "bigint");
        }
        return difference;
    }

    public static Long multiply(long a, long b) {
        try {
            return Math.multiplyExact(a, b);
        } catch (ArithmeticException e) {
            throw overflow(a + " * " + b, "bigint");
        }
    }

    public static Long quotient(long a, long b) {
        refuseZero(b == 0);
        return b == -1 ? subtract(0, a) : Long.valueOf(a / b);
    }

    public static Long remainder(long a, long b) {
        refuseZero(b == 0);
        return a % b;
    }

    public static Long absolute(long x) {
        return x < 0 ? subtract(0, x) : Long.valueOf(x);
    }

    public static BigDecimal addDecimals(BigDecimal a, BigDecimal b, int precision, int scale) {
        return sized(a.add(b), precision, scale);
    }

    public static BigDecimal subtractDecimals(BigDecimal a, BigDecimal b, int precision, int scale) {
        return sized(a.subtract(b), precision, scale);
    }

    public static BigDecimal multiplyDecimals(BigDecimal a, BigDecimal b, int precision, int scale) {
        return sized(a.multiply(b), precision, scale);
    }

    public static BigDecimal remainderOfDecimals(BigDecimal a, BigDecimal b, int precision, int scale) {
        refuseZero(b.signum() == 0);
        return sized(a.remainder(b), precision, scale);
    }

    public static Double remainderOfDoubles(double a, double b) {
        return a % b;
    }

    public static BigDecimal roundDecimal(BigDecimal x, int digits, String mode, int precision, int scale) {
        return sized(x.setScale(Math.min(digits, x.scale()), RoundingMode.valueOf(mode)), precision, scale);
    }

    public static Double roundDouble(double x, int digits, String mode) {
        double ten = TENS[Math.abs(digits)];
        double scaled = digits < 0 ? x / ten : x * ten;
        // A half may be the product's own rounding: 3.735 lies a little below that.
        boolean isBelowHalf = mode.equals("HALF_UP") && digits > 0 && Math.abs(scaled % 1) == 0.5
            && Math.fma(Math.abs(x), ten, -Math.abs(scaled)) < 0;
        double whole = whole(scaled, isBelowHalf ? "DOWN" : mode);
        double result = digits < 0 ? whole * ten : whole / ten;
        if (Double.isNaN(result) || Double.isInfinite(result)) {
            return x;
        }
        return result;
    }

    public static Long sign(double x) {
        return x > 0 ? 1L : x < 0 ? -1L : 0L;
    }

    public static Double squareRoot(double x) {
        if (x < 0) {
            throw new IllegalArgumentException("cannot take the square root of a negative number");
        }
        return Math.sqrt(x);
    }

    /** Flink's SUM starts again from nothing when it passes 38 digits. Ten billion of these cannot. */
    public static Object summable(Object x) {
        if (x != null && ((BigDecimal) x).precision() > SUMMABLE_DIGITS) {
            String shown = ((BigDecimal) x).toPlainString();
            throw new IllegalArgumentException("on Flink, a sum takes values of up to 28 digits, not " + shown);
        }
        return x;
    }

    public static Double mean(BigDecimal sum, long count) {
        return doubleOf(sum.divide(BigDecimal.valueOf(count), MathContext.DECIMAL128));
    }

    /** The nearest. Some versions of BigDecimal.doubleValue round twice. */
    static double doubleOf(BigDecimal x) {
        if (x.precision() <= 15 && x.scale() >= 0 && x.scale() <= 22) {
            return x.unscaledValue().longValue() / TENS[x.scale()];
        }
        return Double.parseDouble(x.toString());
    }

    static BigDecimal decimalOf(double x, int scale) {
        double digits = whole(x * TENS[scale], "HALF_UP");
        return Double.isInfinite(digits) || Double.isNaN(digits) ? null : new BigDecimal(digits).movePointLeft(scale);
    }

    static boolean fits(BigDecimal x, int precision, int scale) {
        return x.signum() == 0 || x.precision() - x.scale() <= precision - scale;
    }

    private static double whole(double x, String mode) {
        double down = x < 0 ? Math.ceil(x) : Math.floor(x);
        switch (mode) {
            case "FLOOR": return Math.floor(x);
            case "CEILING": return Math.ceil(x);
            case "DOWN": return down;
            default: return Math.abs(x - down) >= 0.5 ? down + Math.signum(x) : down;
        }
    }

    private static BigDecimal sized(BigDecimal x, int precision, int scale) {
        if (!fits(x, precision, scale) || (x.scale() > scale && x.stripTrailingZeros().scale() > scale)) {
            throw overflow(x.toPlainString(), "decimal(" + precision + "," + scale + ")");
        }
        return x.setScale(scale);
    }

    private static void refuseZero(boolean isZero) {
        if (isZero) {
            throw new IllegalArgumentException("division by zero");
        }
    }

    private static IllegalArgumentException overflow(String what, String type) {
        return new IllegalArgumentException("overflow: " + what + " does not fit " + type);
    }
}
