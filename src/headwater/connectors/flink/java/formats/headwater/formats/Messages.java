package headwater.formats;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Set;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.format.EncodingFormat;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.SerializationFormatFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.util.Collector;

/** The format of messages' keys and values. A key is the text of one column, or an object of several. */
public final class Messages implements DeserializationFormatFactory, SerializationFormatFactory {
    public String factoryIdentifier() {
        return "headwater";
    }

    public Set requiredOptions() {
        return Layout.options();
    }

    public Set optionalOptions() {
        return Collections.emptySet();
    }

    public DecodingFormat createDecodingFormat(DynamicTableFactory.Context table, ReadableConfig options) {
        final Layout layout = Layout.of(options);
        return new DecodingFormat() {
            public ChangelogMode getChangelogMode() {
                if (!isChanges(layout) || layout.givesDirt) return ChangelogMode.insertOnly();
                return layout.hasKey() ? ChangelogMode.upsert() : ChangelogMode.all();
            }

            public Object createRuntimeDecoder(DynamicTableSource.Context context, DataType type) {
                return new Decoder(layout, context.createTypeInformation(type));
            }
        };
    }

    public EncodingFormat createEncodingFormat(DynamicTableFactory.Context table, ReadableConfig options) {
        final Layout layout = Layout.of(options);
        return new EncodingFormat() {
            public ChangelogMode getChangelogMode() {
                return isChanges(layout) ? ChangelogMode.all() : ChangelogMode.insertOnly();
            }

            public Object createRuntimeEncoder(DynamicTableSink.Context context, DataType type) {
                return new Encoder(layout);
            }
        };
    }

    static boolean isChanges(Layout layout) {
        return layout.format.equals("debezium-json");
    }

    static boolean isBare(Layout layout) {
        return layout.format.equals("key") && layout.fields.length == 1;
    }

    static final class Decoder implements DeserializationSchema {
        private static final long serialVersionUID = 1L;

        private final Layout layout;
        private final TypeInformation type;

        Decoder(Layout layout, TypeInformation type) {
            this.layout = layout;
            this.type = type;
        }

        public void deserialize(byte[] message, Collector out) throws IOException {
            // A message with no value is passed over. One with no key would then be lost.
            if (message == null && layout.format.equals("key")) throw new IOException(layout.label + ": it has no key");
            if (message == null) return;
            RowData[] rows;
            try {
                rows = rows(message);
            } catch (Unfit unfit) {
                RowData dirt = layout.instead(unfit, null, message);
                if (dirt != null) out.collect(dirt);
                return;
            }
            for (int at = 0; at < rows.length && !layout.givesDirt; at++) out.collect(rows[at]);
        }

        private RowData[] rows(byte[] message) throws Unfit {
            if (isBare(layout) && layout.fields[0].kind == Kind.BINARY) {
                return new RowData[] {GenericRowData.of(new Object[] {message})};
            }
            String text = Layout.decoded(message);
            if (isChanges(layout)) return Debezium.changes(text, layout);
            if (isBare(layout)) return new RowData[] {layout.row(new String[] {text})};
            if (layout.format.equals("csv")) {
                int ending = text.endsWith("\r\n") ? 2 : text.endsWith("\n") ? 1 : 0;
                return new RowData[] {layout.row(Csv.texts(text.substring(0, text.length() - ending), null, layout))};
            }
            return new RowData[] {layout.row(Json.texts(text, layout))};
        }

        public Object deserialize(byte[] message) {
            throw new UnsupportedOperationException("a message may give no row, or several");
        }

        public boolean isEndOfStream(Object row) {
            return false;
        }

        public TypeInformation getProducedType() {
            return type;
        }
    }

    static final class Encoder implements SerializationSchema, ResultTypeQueryable {
        private static final long serialVersionUID = 1L;

        private final Layout layout;

        Encoder(Layout layout) {
            this.layout = layout;
        }

        public byte[] serialize(Object value) {
            RowData row = (RowData) value;
            if (isBare(layout) && layout.fields[0].kind == Kind.BINARY) return row.getBinary(0);
            return text(row).getBytes(StandardCharsets.UTF_8);
        }

        /** Kafka's connector would otherwise look for a generic signature, and Janino writes none. */
        public TypeInformation getProducedType() {
            return TypeInformation.of(RowData.class);
        }

        private String text(RowData row) {
            if (isChanges(layout)) return Debezium.of(row, layout);
            if (isBare(layout)) return layout.fields[0].text(row, 0);
            return layout.format.equals("csv") ? Csv.of(row, layout) : Json.of(row, layout);
        }
    }
}
