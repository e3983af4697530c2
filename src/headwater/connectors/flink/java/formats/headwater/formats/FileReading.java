package headwater.formats;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Set;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.impl.StreamFormatAdapter;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.reader.SimpleStreamFormat;
import org.apache.flink.connector.file.src.reader.StreamFormat;
import org.apache.flink.connector.file.table.factories.BulkReaderFormatFactory;
import org.apache.flink.connector.file.table.format.BulkDecodingFormat;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;

/** The format of a source's files. Each is read whole by one task, so that its lines have numbers. */
public final class FileReading implements BulkReaderFormatFactory {
    public String factoryIdentifier() {
        return "headwater-file";
    }

    public Set requiredOptions() {
        return Layout.options();
    }

    public Set optionalOptions() {
        return Collections.emptySet();
    }

    public BulkDecodingFormat createDecodingFormat(DynamicTableFactory.Context table, ReadableConfig options) {
        final Layout layout = Layout.of(options);
        return new BulkDecodingFormat() {
            public ChangelogMode getChangelogMode() {
                return ChangelogMode.insertOnly();
            }

            public Object createRuntimeDecoder(DynamicTableSource.Context context, DataType type) {
                return new AnyFile(layout, context.createTypeInformation(type));
            }
        };
    }

    static final class AnyFile implements BulkFormat {
        private static final long serialVersionUID = 1L;

        private final Layout layout;
        private final TypeInformation type;

        AnyFile(Layout layout, TypeInformation type) {
            this.layout = layout;
            this.type = type;
        }

        public BulkFormat.Reader createReader(Configuration settings, FileSourceSplit split) throws IOException {
            return formatOf(split).createReader(settings, split);
        }

        public BulkFormat.Reader restoreReader(Configuration settings, FileSourceSplit split) throws IOException {
            return formatOf(split).restoreReader(settings, split);
        }

        private BulkFormat formatOf(FileSourceSplit split) throws IOException {
            Path root = new File(layout.root).toPath(), file = new File(split.path().getPath()).toPath();
            String name = root.relativize(file).toString();
            if (!file.toRealPath().startsWith(root.toRealPath())) {
                throw new IOException(layout.label + ": " + name + " is a link that leaves the connection's root");
            }
            return new StreamFormatAdapter(new OneFile(layout, type, name));
        }

        public boolean isSplittable() {
            return false;
        }

        public TypeInformation getProducedType() {
            return type;
        }
    }

    static final class OneFile extends SimpleStreamFormat {
        private static final long serialVersionUID = 1L;

        private final Layout layout;
        private final TypeInformation type;
        private final String name;

        OneFile(Layout layout, TypeInformation type, String name) {
            this.layout = layout;
            this.type = type;
            this.name = name;
        }

        public StreamFormat.Reader createReader(Configuration settings, FSDataInputStream input) {
            return new Records(input, layout, name);
        }

        public TypeInformation getProducedType() {
            return type;
        }
    }
}
