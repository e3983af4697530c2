package headwater.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Text by code points. Flink's own functions count some characters twice, and differ at the edges. */
final class Texts {
    private static final ConcurrentHashMap PATTERNS = new ConcurrentHashMap();
    private static final String SPACES =
        " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000";

    public static Long length(String x) {
        return (long) size(x);
    }

    public static String upper(String x) {
        StringBuilder text = new StringBuilder(x.length());
        for (int point : points(x)) {
            text.appendCodePoint(point == 0xdf ? 0x1e9e : Character.toUpperCase(point));
        }
        return text.toString();
    }

    public static String lower(String x) {
        StringBuilder text = new StringBuilder(x.length());
        for (int point : points(x)) {
            text.appendCodePoint(Character.toLowerCase(point));
        }
        return text.toString();
    }

    public static String trim(String x, String side) {
        return trimOf(x, SPACES, side);
    }

    public static String trimOf(String x, String characters, String side) {
        int start = 0;
        int end = x.length();
        while (!side.equals("right") && start < end && characters.indexOf(x.codePointAt(start)) >= 0) {
            start = x.offsetByCodePoints(start, 1);
        }
        while (!side.equals("left") && start < end && characters.indexOf(x.codePointBefore(end)) >= 0) {
            end = x.offsetByCodePoints(end, -1);
        }
        return x.substring(start, end);
    }

    public static String substring(String x, long from, long length) {
        if (Math.max(from, length) > 4294967295L || Math.min(from, length) < -4294967296L) {
            throw new IllegalArgumentException("the start or length of a substring is out of range");
        }
        long start = from < 0 ? size(x) + from : from - 1;
        return between(x, Math.min(start, start + length), Math.max(start, start + length));
    }

    public static String left(String x, long count) {
        return between(x, 0, count < 0 ? size(x) + count : count);
    }

    public static String right(String x, long count) {
        return between(x, count < 0 ? -count : size(x) - count, size(x));
    }

    public static String replace(String x, String old, String replacement) {
        return old.isEmpty() ? x : x.replace(old, replacement);
    }

    public static Long strpos(String x, String part) {
        int at = x.indexOf(part);
        return at < 0 ? 0L : x.codePointCount(0, at) + 1L;
    }

    public static Boolean contains(String x, String part) {
        return x.contains(part);
    }

    public static Boolean startsWith(String x, String part) {
        return x.startsWith(part);
    }

    public static Boolean endsWith(String x, String part) {
        return x.endsWith(part);
    }

    public static String pad(String x, long length, String filling, String side) {
        int[] points = points(filling);
        long missing = length - size(x);
        if (missing <= 0) {
            return between(x, 0, length);
        }
        if (points.length == 0) {
            throw new IllegalArgumentException("there is nothing to pad the text with");
        }
        StringBuilder added = new StringBuilder();
        for (int n = 0; n < missing; n++) {
            added.appendCodePoint(points[n % points.length]);
        }
        return side.equals("left") ? added + x : x + added;
    }

    public static String concatWs(String separator, Object... parts) {
        String joined = merged(separator, parts);
        return joined == null ? "" : joined;
    }

    /** NULL if all of the parts are. */
    public static String merged(String separator, Object... parts) {
        StringBuilder text = null;
        for (Object part : parts) {
            if (part != null) {
                text = text == null ? new StringBuilder() : text.append(separator);
                text.append((String) part);
            }
        }
        return text == null ? null : text.toString();
    }

    public static String splitPart(String x, String separator, long number) {
        String[] parts = split(x, separator, Integer.MAX_VALUE);
        long at = number < 0 ? parts.length + number : number - 1;
        return at >= 0 && at < parts.length ? parts[(int) at] : "";
    }

    /** Of at most so many parts, of which the last takes the rest. */
    public static String part(String x, String separator, int number, int most) {
        String[] parts = split(x, separator, most);
        return number <= parts.length ? parts[number - 1] : null;
    }

    public static String[] parts(Object x, String separator) {
        return x == null ? new String[1] : split((String) x, separator, Integer.MAX_VALUE);
    }

    public static Boolean like(String x, String pattern) {
        int[] text = points(x);
        int[] wanted = points(pattern);
        int at = 0;
        int next = 0;
        int afterAny = -1;
        int tried = 0;
        while (at < text.length) {
            if (next < wanted.length && wanted[next] == '%') {
                afterAny = ++next;
                tried = at;
            } else if (next < wanted.length && (wanted[next] == '_' || wanted[next] == text[at])) {
                next++;
                at++;
            } else if (afterAny >= 0) {
                next = afterAny;
                at = ++tried;
            } else {
                return false;
            }
        }
        while (next < wanted.length && wanted[next] == '%') {
            next++;
        }
        return next == wanted.length;
    }

    public static Boolean regexpMatches(String x, String pattern) {
        return matcher(x, pattern).find();
    }

    public static Boolean regexpFullMatch(String x, String pattern) {
        return matcher(x, pattern).matches();
    }

    public static String regexpExtract(String x, String pattern, int group) {
        Matcher found = matcher(x, pattern);
        return found.find() && found.group(group) != null ? found.group(group) : "";
    }

    public static String regexpReplace(String x, String pattern, String replacement, boolean all) {
        return all ? matcher(x, pattern).replaceAll(replacement) : matcher(x, pattern).replaceFirst(replacement);
    }

    static boolean isBlank(String x) {
        return trim(x, "left").isEmpty();
    }

    /** The patterns are constants of a job, and so are few. */
    private static Matcher matcher(String x, String pattern) {
        if (!PATTERNS.containsKey(pattern)) {
            PATTERNS.put(pattern, Pattern.compile(pattern, Pattern.UNIX_LINES));
        }
        return ((Pattern) PATTERNS.get(pattern)).matcher(x);
    }

    private static String[] split(String x, String separator, int most) {
        List parts = new ArrayList();
        int start = 0;
        while (parts.size() + 1 < most && start < x.length()) {
            int end = separator.isEmpty() ? x.offsetByCodePoints(start, 1) : x.indexOf(separator, start);
            if (end < 0 || end == x.length()) {
                break;
            }
            parts.add(x.substring(start, end));
            start = end + separator.length();
        }
        parts.add(x.substring(start));
        return (String[]) parts.toArray(new String[0]);
    }

    private static String between(String x, long start, long end) {
        int size = size(x);
        int from = (int) Math.min(Math.max(start, 0L), (long) size);
        int to = (int) Math.min(Math.max(end, (long) from), (long) size);
        return x.substring(x.offsetByCodePoints(0, from), x.offsetByCodePoints(0, to));
    }

    private static int size(String x) {
        return x.codePointCount(0, x.length());
    }

    private static int[] points(String x) {
        int[] points = new int[size(x)];
        for (int n = 0, at = 0; n < points.length; n++) {
            points[n] = x.codePointAt(at);
            at += Character.charCount(points[n]);
        }
        return points;
    }
}
