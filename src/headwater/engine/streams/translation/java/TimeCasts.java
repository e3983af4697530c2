package headwater.flink;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Casts to dates and times. The `rule` is "sql", "document" for JSON, or "whole" for a cast node. */
final class TimeCasts {
    private static final Pattern ISO = Pattern.compile(
        "(\\d{4})([-/])(\\d\\d?)\\2(\\d\\d?)"
            + "(?:[ T]([01]?\\d|2[0-3]):([0-5]\\d)(?::([0-5]\\d)(?:\\.(\\d+))?(Z|[+-](?:0\\d|1[0-5])(?::?[0-5]\\d)?)?)?)?");
    // DuckDB may read these.
    private static final Pattern ODD =
        Pattern.compile("(?is)-?\\d+([-/\\\\ ])\\d\\d?\\1\\d\\d?(\\D.*)?|-?(inf|epoch).*");
    private static final String FIELDS = "YmdHMSf";
    private static final int[] WIDTHS = {4, 2, 2, 2, 2, 2, 6};

    public static LocalDate toDate(Object x, String zone, String rule, String complaint) {
        if (Casts.isAbsent(x, rule)) {
            return null;
        }
        LocalDateTime wall = wallTime(x, zone, rule);
        if (wall == null || !(rule.equals("sql") || wall.toLocalTime().equals(LocalTime.MIDNIGHT))) {
            return (LocalDate) Values.unfit(x, complaint);
        }
        return wall.toLocalDate();
    }

    public static LocalDateTime toTimestamp(Object x, String zone, String rule, String complaint) {
        if (Casts.isAbsent(x, rule)) {
            return null;
        }
        LocalDateTime wall = wallTime(x, zone, rule);
        return wall == null ? (LocalDateTime) Values.unfit(x, complaint) : wall;
    }

    public static Instant toInstant(Object x, String zone, String rule, String complaint) {
        if (Casts.isAbsent(x, rule)) {
            return null;
        }
        if (!(x instanceof String)) {
            return Times.at(wallTime(x, zone, rule), zone);
        }
        Matcher found = matched((String) x);
        LocalDateTime wall = found == null ? null : written(found, rule);
        if (wall == null) {
            return (Instant) Values.unfit(x, complaint);
        }
        String offset = found.group(9);
        return offset == null ? Times.at(wall, zone) : Times.checked(wall.toInstant(ZoneOffset.of(offset)));
    }

    /** By a pattern of `strptime`. */
    public static LocalDateTime parsed(String x, String pattern, String rule, String complaint) {
        if (Casts.isAbsent(x, rule)) {
            return null;
        }
        String text = Casts.stripped(x);
        if (text.matches("(?is)-?(inf|epoch).*")) {
            throw Casts.unsure(x, "a time");
        }
        LocalDateTime wall = byPattern(text, pattern);
        return wall == null ? (LocalDateTime) Values.unfit(x, complaint) : Times.checked(wall);
    }

    private static LocalDateTime byPattern(String text, String pattern) {
        int[] parts = {1900, 1, 1, 0, 0, 0, 0};
        int at = 0;
        for (int n = 0; n < pattern.length(); n++) {
            char wanted = pattern.charAt(n);
            int field = wanted == '%' ? FIELDS.indexOf(pattern.charAt(++n)) : -1;
            int start = at;
            if (field >= 0) {
                while (at < text.length() && at - start < WIDTHS[field] && isIn(text, at, "0123456789")) {
                    at++;
                }
                if (at > start) {
                    String digits = text.substring(start, at);
                    parts[field] = field == 6 ? micros(digits) : Integer.parseInt(digits);
                }
            } else if (wanted == ' ') {
                while (isIn(text, at, " \t\n\013\f\r")) {
                    at++;
                }
            } else if (at < text.length() && text.charAt(at) == wanted) {
                at++;
            }
            if (at == start) {
                return null;
            }
        }
        return at == text.length() ? Times.of(parts) : null;
    }

    private static boolean isIn(String text, int at, String characters) {
        return at < text.length() && characters.indexOf(text.charAt(at)) >= 0;
    }

    private static LocalDateTime wallTime(Object x, String zone, String rule) {
        if (x instanceof LocalDateTime) {
            return (LocalDateTime) x;
        }
        if (x instanceof LocalDate) {
            return ((LocalDate) x).atStartOfDay();
        }
        if (x instanceof Instant) {
            return Times.checked(LocalDateTime.ofInstant((Instant) x, ZoneId.of(zone)));
        }
        Matcher found = matched((String) x);
        LocalDateTime wall = found == null ? null : written(found, rule);
        if (wall == null || found.group(9) == null || rule.equals("sql")) {
            return wall;
        }
        return Times.checked(wall.minusSeconds(ZoneOffset.of(found.group(9)).getTotalSeconds()));
    }

    private static Matcher matched(String x) {
        String text = Casts.stripped(x);
        Matcher found = ISO.matcher(text);
        // With space after it, a bare date is a date to DuckDB and yet no timestamp.
        if (found.matches() && (found.group(5) != null || x.endsWith(text))) {
            return found;
        }
        if (ODD.matcher(text).matches()) {
            throw Casts.unsure(x, "a date or time: write it as ISO 8601 does");
        }
        return null;
    }

    private static LocalDateTime written(Matcher found, String rule) {
        int[] groups = {1, 3, 4, 5, 6, 7};
        int[] parts = new int[7];
        for (int n = 0; n < groups.length; n++) {
            parts[n] = found.group(groups[n]) == null ? 0 : Integer.parseInt(found.group(groups[n]));
        }
        String fraction = found.group(8) == null ? "" : found.group(8);
        if (rule.equals("whole") && fraction.matches("\\d{6}0*[1-9]\\d*")) {
            return null;
        }
        parts[6] = micros(fraction);
        LocalDateTime wall = Times.of(parts);
        return wall == null ? null : Times.checked(wall);
    }

    private static int micros(String fraction) {
        return Integer.parseInt((fraction + "000000").substring(0, 6));
    }
}
