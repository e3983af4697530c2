package headwater.formats;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.apache.flink.connector.file.src.reader.StreamFormat;
import org.apache.flink.table.data.RowData;

/** The rows of one file: JSON Lines, or CSV with a header. */
final class Records implements StreamFormat.Reader {
    private static final int MOST_BYTES = 64 << 20;

    private final InputStream input;
    private final Layout layout;
    private final String name;
    private final boolean isCsv;
    private final byte[] block = new byte[32 << 10];
    private int position;
    private int limit;
    private byte[] record = new byte[1024];
    private long lines;
    private String[] header;

    Records(InputStream input, Layout layout, String name) {
        this.input = input;
        this.layout = layout;
        this.name = name;
        this.isCsv = layout.format.equals("csv");
    }

    /** Null at the end. */
    public Object read() throws IOException {
        while (true) {
            long line = lines + 1;
            byte[] bytes = next();
            if (bytes == null) return null;
            RowData row;
            try {
                row = rowOf(Layout.decoded(bytes));
                if (layout.givesDirt) continue;
            } catch (Unfit unfit) {
                String place = name + ", line " + line;
                if (isCsv && header == null) throw new IOException(unfit.at(layout.label + ", " + place));
                row = layout.instead(unfit, place, bytes);
            }
            if (row != null) return row;
        }
    }

    private RowData rowOf(String text) throws Unfit {
        if (!isCsv) return text.trim().isEmpty() ? null : layout.row(Json.texts(text, layout));
        // With one column, a blank line is a row.
        if (text.isEmpty() && (header == null || header.length > 1)) return null;
        if (header != null) return layout.row(Csv.texts(text, header, layout));
        header = Csv.split(text);
        return null;
    }

    /** Without its line end. In CSV, one that stands in quotes does not end it. */
    private byte[] next() throws IOException {
        int size = 0;
        long line = lines + 1;
        boolean isFirst = lines == 0, isQuoted = false, mayOpen = true;
        while (position < limit || fill()) {
            byte found = block[position++];
            if (found == '\n') {
                lines++;
                if (!isQuoted) return Arrays.copyOf(record, size > 0 && record[size - 1] == '\r' ? size - 1 : size);
            }
            // A quote opens at the start of a field, or just after one has closed, which is how it is doubled.
            if (isCsv && found == '"' && (isQuoted || mayOpen)) {
                isQuoted = !isQuoted;
                mayOpen = true;
            } else {
                mayOpen = found == ',';
            }
            if (size == MOST_BYTES) throw fault(line, "a record is over 64 MB");
            if (size == record.length) record = Arrays.copyOf(record, size * 2);
            record[size++] = found;
            if (isFirst && size == 3) {
                isFirst = false;
                if (record[0] == (byte) 0xEF && record[1] == (byte) 0xBB && record[2] == (byte) 0xBF) {
                    size = 0;
                    mayOpen = true;
                }
            }
        }
        // As one dirty row, it would take the rest of the file with it.
        if (isQuoted) throw fault(line, "a quote is opened and never closed");
        return size == 0 ? null : Arrays.copyOf(record, size);
    }

    private boolean fill() throws IOException {
        position = 0;
        limit = input.read(block, 0, block.length);
        return limit > 0;
    }

    private IOException fault(long line, String cause) {
        return new IOException(layout.label + ", " + name + ", line " + line + ": " + cause);
    }

    public void close() throws IOException {
        input.close();
    }
}
