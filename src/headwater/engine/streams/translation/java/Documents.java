package headwater.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Fields and arrays out of JSON, with every number as the document spells it. */
final class Documents {
    private static final Pattern STEP =
        Pattern.compile("\\.\"((?:[^\"\\\\]|\\\\.)*)\"|\\.([^.\\[]+)|\\[#?(-?\\d+)\\]");
    private static final ConcurrentHashMap PATHS = new ConcurrentHashMap();
    /** A node takes several fields from one document, one after another. */
    private static final ThreadLocal LAST = new ThreadLocal();

    public static String jsonText(String document, String path) {
        Json found = at(document, path);
        if (found == null || found.isNull()) {
            return null;
        }
        return found.kind == '"' ? found.text : "-0".equals(found.text) ? "0" : found.toString();
    }

    public static String jsonPart(String document, String path) {
        Json found = at(document, path);
        return found == null ? null : found.toString();
    }

    public static String[] jsonItems(Object document, String path) {
        Json found = document == null ? null : at((String) document, path);
        if (found == null || found.isNull()) {
            return new String[1];
        }
        if (found.kind != '[') {
            String shown = Texts.left(found.toString(), 60);
            throw new IllegalArgumentException("expected an array at " + path + ", not " + shown);
        }
        String[] items = new String[Math.max(found.items.size(), 1)];
        for (int n = 0; n < found.items.size(); n++) {
            items[n] = found.items.get(n).toString();
        }
        return items;
    }

    private static Json at(String document, String path) {
        if (Texts.isBlank(document)) {
            return null;
        }
        Object[] last = (Object[]) LAST.get();
        if (last == null || !document.equals(last[0])) {
            last = new Object[] {document, new JsonReader(document).whole()};
            LAST.set(last);
        }
        Json found = (Json) last[1];
        for (Object step : steps(path)) {
            found = found == null ? null : found.child(step);
        }
        return found;
    }

    private static Object[] steps(String path) {
        if (!PATHS.containsKey(path)) {
            List steps = new ArrayList();
            Matcher step = STEP.matcher(path);
            while (step.find()) {
                if (step.group(3) != null) {
                    steps.add(Long.valueOf(step.group(3)));
                } else {
                    steps.add(step.group(2) != null ? step.group(2) : step.group(1).replaceAll("\\\\([\"\\\\])", "$1"));
                }
            }
            PATHS.put(path, steps.toArray());
        }
        return (Object[]) PATHS.get(path);
    }
}
