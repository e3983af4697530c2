package headwater.formats;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.data.TimestampData;

/** Dates and times, to and from their text. The JVM's zone and its Julian calendar have no part in it. */
public final class Times {
    public static final String UTC = "+00:00";

    private static final String CLOCK = "(\\d\\d?)(?::(\\d\\d)(?::(\\d\\d)(?:\\.(\\d{1,30}))?)?)?";
    private static final String OFFSET = "([+-])([01]\\d|2[0-3])(?::?([0-5]\\d)(?::([0-5]\\d))?)?";
    private static final Pattern TIME = Pattern.compile(CLOCK);
    private static final Pattern MOMENT =
            Pattern.compile("(\\d{4})([-/.])(\\d\\d?)\\2(\\d\\d?)(?:[ T]" + CLOCK + "\\s*(?:Z|UTC|" + OFFSET + ")?)?");
    private static final long SECOND = 1000000000L;

    private Times() {}

    static int date(String text, Field field) throws Unfit {
        LocalDateTime moment = moment(text, field, "a date such as 2026-01-31");
        if (!moment.toLocalTime().equals(LocalTime.MIDNIGHT)) throw new Unfit("would lose its time of day in date");
        return (int) moment.toLocalDate().toEpochDay();
    }

    /** In milliseconds. */
    static int time(String text, Field field) throws Unfit {
        Matcher found = TIME.matcher(text);
        if (!found.matches() || found.group(2) == null) throw new Unfit("is not a time such as 08:00:00");
        return (int) (nanoseconds(found, 1, field) / 1000000L);
    }

    static TimestampData timestamp(String text, Field field) throws Unfit {
        return TimestampData.fromLocalDateTime(moment(text, field, "a timestamp such as 2026-01-31 08:00:00"));
    }

    /** In UTC if the text has an offset. */
    private static LocalDateTime moment(String text, Field field, String expected) throws Unfit {
        Matcher found = MOMENT.matcher(text);
        if (!found.matches()) throw new Unfit("is not " + expected);
        LocalDate day;
        try {
            day = LocalDate.of(part(found, 1), part(found, 3), part(found, 4));
        } catch (DateTimeException error) {
            throw new Unfit("is not a day of the calendar");
        }
        long offset = part(found, 10) * 3600L + part(found, 11) * 60 + part(found, 12);
        LocalDateTime moment = day.atTime(LocalTime.ofNanoOfDay(nanoseconds(found, 5, field)));
        moment = moment.plusSeconds("-".equals(found.group(9)) ? offset : -offset);
        if (moment.getYear() < 1 || moment.getYear() > 9999) throw new Unfit("is outside the years 1 to 9999 in UTC");
        return moment;
    }

    private static long nanoseconds(Matcher found, int first, Field field) throws Unfit {
        int hour = part(found, first), minute = part(found, first + 1), second = part(found, first + 2);
        if (hour > 23 || minute > 59 || second > 59) throw new Unfit("is not a time of day");
        String digits = found.group(first + 3);
        long fraction = 0, unit = SECOND;
        for (int at = 0; digits != null && at < digits.length(); at++) {
            int digit = digits.charAt(at) - '0';
            if (at < field.size) {
                unit /= 10;
                fraction += digit * unit;
            } else if (digit != 0 && !field.isCut) {
                throw new Unfit("would lose part of a second in " + field.type);
            }
        }
        return (hour * 3600L + minute * 60 + second) * SECOND + fraction;
    }

    private static int part(Matcher found, int group) {
        String digits = found.group(group);
        return digits == null ? 0 : Integer.parseInt(digits);
    }

    static String dateText(int days) {
        return LocalDate.ofEpochDay(days).toString();
    }

    static String timeText(long nanoseconds) {
        long seconds = nanoseconds / SECOND, fraction = nanoseconds % SECOND;
        String clock = padded(seconds / 3600, 100) + ":" + padded(seconds / 60 % 60, 100) + ":" + padded(seconds % 60, 100);
        if (fraction == 0) return clock;
        return clock + "." + (fraction % 1000 == 0 ? padded(fraction / 1000, SECOND / 1000) : padded(fraction, SECOND));
    }

    static String timestampText(TimestampData value) {
        LocalDateTime moment = value.toLocalDateTime();
        return moment.toLocalDate().toString() + " " + timeText(moment.toLocalTime().toNanoOfDay());
    }

    private static String padded(long number, long limit) {
        return Long.toString(limit + number).substring(1);
    }
}
