package headwater.flink;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.IsoFields;

/** The calendar, from the year 1 to 9999. */
final class Times {
    private static final long MICROS = 1000000L;

    public static Instant instant(long micros) {
        return Instant.ofEpochSecond(Math.floorDiv(micros, MICROS), Math.floorMod(micros, MICROS) * 1000);
    }

    public static Long datePart(String unit, LocalDateTime x) {
        switch (unit) {
            case "year": return (long) x.getYear();
            case "quarter": return (x.getMonthValue() + 2) / 3L;
            case "month": return (long) x.getMonthValue();
            case "week": return x.getLong(IsoFields.WEEK_OF_WEEK_BASED_YEAR);
            case "day": return (long) x.getDayOfMonth();
            case "dayofweek": return x.getDayOfWeek().getValue() % 7L;
            case "isodow": return (long) x.getDayOfWeek().getValue();
            case "dayofyear": return (long) x.getDayOfYear();
            case "hour": return (long) x.getHour();
            case "minute": return (long) x.getMinute();
            default: return (long) x.getSecond();
        }
    }

    public static LocalDateTime dateTrunc(String unit, LocalDateTime x) {
        LocalDate day = x.toLocalDate();
        switch (unit) {
            case "year": return day.withDayOfYear(1).atStartOfDay();
            case "quarter": return LocalDate.of(x.getYear(), (x.getMonthValue() - 1) / 3 * 3 + 1, 1).atStartOfDay();
            case "month": return day.withDayOfMonth(1).atStartOfDay();
            case "week": return day.minusDays(x.getDayOfWeek().getValue() - 1).atStartOfDay();
            case "day": return day.atStartOfDay();
            case "hour": return day.atTime(x.getHour(), 0);
            case "minute": return day.atTime(x.getHour(), x.getMinute());
            default: return x.withNano(0);
        }
    }

    public static Long dateDiff(String unit, LocalDateTime start, LocalDateTime end) {
        if (unit.equals("week")) {
            return (count("day", end) - count("day", start)) / 7;
        }
        return count(unit, end) - count(unit, start);
    }

    public static LocalDate lastDay(LocalDate x) {
        return x.withDayOfMonth(x.lengthOfMonth());
    }

    public static LocalDate addDays(LocalDate x, long days) {
        return checked(x.plusDays(days).atStartOfDay()).toLocalDate();
    }

    public static LocalDateTime addInterval(LocalDateTime x, long months, long days, long micros) {
        return checked(x.plusMonths(months).plusDays(days).plusSeconds(micros / MICROS).plusNanos(micros % MICROS * 1000));
    }

    public static Instant addIntervalIn(Instant x, long months, long days, long micros, String zone) {
        Instant moved = x;
        if (months != 0) {
            moved = at(LocalDateTime.ofInstant(moved, ZoneId.of(zone)).plusMonths(months), zone);
        }
        if (days != 0) {
            moved = moved.atZone(ZoneId.of(zone)).plusDays(days).toInstant();
        }
        return checked(moved.plusSeconds(micros / MICROS).plusNanos(micros % MICROS * 1000));
    }

    /** A wall time that comes twice is the later one. */
    static Instant at(LocalDateTime wall, String zone) {
        return checked(ZonedDateTime.of(wall, ZoneId.of(zone)).withLaterOffsetAtOverlap().toInstant());
    }

    static LocalDateTime checked(LocalDateTime x) {
        if (x.getYear() < 1 || x.getYear() > 9999) {
            throw new IllegalArgumentException("on Flink, years go from 1 to 9999, and not to " + x.getYear());
        }
        return x;
    }

    static Instant checked(Instant x) {
        checked(LocalDateTime.ofInstant(x, ZoneOffset.UTC));
        return x;
    }

    /** From year, month, day, hour, minute, second and microsecond; null if there is no such time. */
    static LocalDateTime of(int[] parts) {
        try {
            return LocalDateTime.of(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6] * 1000);
        } catch (DateTimeException e) {
            return null;
        }
    }

    private static long count(String unit, LocalDateTime x) {
        long seconds = x.toEpochSecond(ZoneOffset.UTC);
        switch (unit) {
            case "year": return x.getYear();
            case "quarter": return x.getYear() * 4 + (x.getMonthValue() - 1) / 3;
            case "month": return x.getYear() * 12 + x.getMonthValue();
            case "day": return Math.floorDiv(seconds, 86400L);
            case "hour": return Math.floorDiv(seconds, 3600L);
            case "minute": return Math.floorDiv(seconds, 60L);
            default: return seconds;
        }
    }
}
