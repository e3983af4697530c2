package headwater.formats;

/** A record cannot be read, or a value does not fit its column. */
public final class Unfit extends Exception {
    private static final long serialVersionUID = 1L;
    private static final int MOST_SHOWN = 60;

    /** Null if the fault is not one column's. */
    public final String column;

    public Unfit(String cause) {
        this(null, cause);
    }

    public Unfit(String column, String cause) {
        super(cause, null, false, false);
        this.column = column;
    }

    /** For a cause that completes a sentence which starts with the value. */
    Unfit of(String column, String value) {
        return new Unfit(column, "\"" + shown(value) + "\" " + getMessage());
    }

    static String shown(String text) {
        return text.length() > MOST_SHOWN ? text.substring(0, MOST_SHOWN) + "\u2026" : text;
    }

    public String at(String place) {
        return place + (column == null ? "" : ", column " + column) + ": " + getMessage();
    }
}
