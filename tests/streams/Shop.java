package shop;

import java.util.Collection;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.ArgumentTrait;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.FunctionHint;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.ModelProviderFactory;
import org.apache.flink.table.functions.AggregateFunction;
import org.apache.flink.table.functions.PredictFunction;
import org.apache.flink.table.functions.ProcessTableFunction;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.functions.TableFunction;
import org.apache.flink.table.ml.ModelProvider;
import org.apache.flink.table.ml.PredictRuntimeProvider;
import org.apache.flink.types.Row;

/** One function of each kind. They are planned and never run, so only their signatures matter. */
public class Shop {
    public static class AddFee extends ScalarFunction {
        public Long eval(Long amount, Long fee) { return amount + fee; }
    }

    @FunctionHint(output = @DataTypeHint("ROW<word STRING>"))
    public static class Split extends TableFunction<Row> {
        public void eval(String text) {}
    }

    @FunctionHint(output = @DataTypeHint("ROW<word STRING, n INT>"))
    public static class CountedSplit extends TableFunction<Row> {
        public void eval(String text, Long most) {}
    }

    public static class Total extends AggregateFunction<Double, double[]> {
        public double[] createAccumulator() { return new double[1]; }

        public void accumulate(double[] total, Double value) { total[0] += value; }

        public Double getValue(double[] total) { return total[0]; }
    }

    public static class Visits extends ProcessTableFunction<Long> {
        public void eval(@ArgumentHint(ArgumentTrait.SET_SEMANTIC_TABLE) Row rows, Integer least) {}
    }

    public static class Models implements ModelProviderFactory {
        public String factoryIdentifier() { return "shop"; }

        public Set<ConfigOption<?>> requiredOptions() { return Set.of(); }

        public Set<ConfigOption<?>> optionalOptions() { return Set.of(); }

        public ModelProvider createModelProvider(ModelProviderFactory.Context context) { return new Model(); }
    }

    public static class Model implements PredictRuntimeProvider {
        public PredictFunction createPredictFunction(ModelProvider.Context context) {
            return new PredictFunction() {
                public Collection<RowData> predict(RowData row) { return Set.of(); }
            };
        }

        public ModelProvider copy() { return this; }
    }
}
