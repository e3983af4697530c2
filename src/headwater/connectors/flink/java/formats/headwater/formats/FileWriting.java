package headwater.formats;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Set;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.table.factories.BulkWriterFormatFactory;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;

/** The format of a target's files. As a bulk format, it ends a file at each checkpoint. */
public final class FileWriting implements BulkWriterFormatFactory {
    public String factoryIdentifier() {
        return "headwater-file";
    }

    public Set requiredOptions() {
        return Layout.options();
    }

    public Set optionalOptions() {
        return Collections.emptySet();
    }

    public EncodingFormat createEncodingFormat(DynamicTableFactory.Context table, ReadableConfig options) {
        final Layout layout = Layout.of(options);
        return new EncodingFormat() {
            public ChangelogMode getChangelogMode() {
                return ChangelogMode.insertOnly();
            }

            public Object createRuntimeEncoder(DynamicTableSink.Context context, DataType type) {
                return new Parts(layout);
            }
        };
    }

    static final class Parts implements BulkWriter.Factory {
        private static final long serialVersionUID = 1L;

        private final Layout layout;

        Parts(Layout layout) {
            this.layout = layout;
        }

        public BulkWriter create(FSDataOutputStream output) throws IOException {
            return new Part(new BufferedOutputStream(output, 64 << 10), layout);
        }
    }

    static final class Part implements BulkWriter {
        private final OutputStream output;
        private final Layout layout;
        private final boolean isCsv;

        Part(OutputStream output, Layout layout) throws IOException {
            this.output = output;
            this.layout = layout;
            this.isCsv = layout.format.equals("csv");
            if (isCsv) write(Csv.header(layout));
        }

        public void addElement(Object row) throws IOException {
            write(isCsv ? Csv.of((RowData) row, layout) : Json.of((RowData) row, layout));
        }

        private void write(String line) throws IOException {
            output.write(line.getBytes(StandardCharsets.UTF_8));
            output.write('\n');
        }

        public void flush() throws IOException {
            output.flush();
        }

        public void finish() throws IOException {
            output.flush();
        }
    }
}
