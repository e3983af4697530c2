package headwater.jdbc;

import java.util.Optional;
import org.apache.flink.connector.jdbc.core.table.JdbcDynamicTableFactory;
import org.apache.flink.connector.jdbc.internal.GenericJdbcSinkFunction;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.legacy.SinkFunctionProvider;
import org.apache.flink.table.factories.DynamicTableFactory;

/** Flink's JDBC connector, with `Writing` around what writes. */
public final class TargetFactory extends JdbcDynamicTableFactory {
    public String factoryIdentifier() {
        return "headwater-jdbc";
    }

    public DynamicTableSink createDynamicTableSink(DynamicTableFactory.Context context) {
        return new Target(super.createDynamicTableSink(context));
    }

    public static final class Target implements DynamicTableSink {
        private final DynamicTableSink sink;

        Target(DynamicTableSink sink) {
            this.sink = sink;
        }

        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            return sink.getChangelogMode(requested);
        }

        public DynamicTableSink.SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
            return new Provider((SinkFunctionProvider) sink.getSinkRuntimeProvider(context));
        }

        public DynamicTableSink copy() {
            return new Target(sink.copy());
        }

        public String asSummaryString() {
            return sink.asSummaryString();
        }
    }

    public static final class Provider implements SinkFunctionProvider {
        private final SinkFunctionProvider provider;

        Provider(SinkFunctionProvider provider) {
            this.provider = provider;
        }

        public SinkFunction createSinkFunction() {
            return new Writing((GenericJdbcSinkFunction) provider.createSinkFunction());
        }

        public Optional getParallelism() {
            return provider.getParallelism();
        }
    }
}
