package headwater.jdbc;

import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.InputTypeConfigurable;
import org.apache.flink.connector.jdbc.internal.GenericJdbcSinkFunction;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.functions.sink.legacy.RichSinkFunction;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;

/**
 * Flink's own function writes its last rows as it closes. After a refused write that fails again, and a task that
 * fails to close after a failure takes its whole TaskManager down. So this one writes them when its input ends.
 */
public final class Writing extends RichSinkFunction implements CheckpointedFunction, InputTypeConfigurable {
    private static final long serialVersionUID = 1L;
    private final GenericJdbcSinkFunction function;

    Writing(GenericJdbcSinkFunction function) {
        this.function = function;
    }

    public void setInputType(TypeInformation type, ExecutionConfig config) {
        function.setInputType(type, config);
    }

    public void initializeState(FunctionInitializationContext context) {}

    public void open(OpenContext context) throws Exception {
        function.setRuntimeContext(getRuntimeContext());
        function.open(context);
    }

    public void invoke(Object row, SinkFunction.Context context) throws Exception {
        function.invoke(row, context);
    }

    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        function.snapshotState(context);
    }

    public void finish() throws Exception {
        function.snapshotState(null);
    }

    public void close() {
        // A first try that fails leaves the connection open.
        for (int tries = 0; tries < 2; tries++) {
            try {
                function.close();
                return;
            } catch (RuntimeException refusal) {
                // No checkpoint has these rows, and the task has failed or was cancelled.
            }
        }
    }
}
