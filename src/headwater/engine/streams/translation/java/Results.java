package headwater.flink;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategy;

/** The SQL type of a function's result, from the Java type that its method returns. */
final class Results implements TypeStrategy {
    private final String returned;

    private Results(String returned) {
        this.returned = returned;
    }

    static TypeInference of(String returned) {
        return TypeInference.newBuilder().outputTypeStrategy(new Results(returned)).build();
    }

    public Optional inferType(CallContext call) {
        return Optional.of(typeOf(call));
    }

    private DataType typeOf(CallContext call) {
        List arguments = call.getArgumentDataTypes();
        switch (returned) {
            case "Boolean": return DataTypes.BOOLEAN();
            case "Long": return DataTypes.BIGINT();
            case "Float": return DataTypes.FLOAT();
            case "Double": return DataTypes.DOUBLE();
            case "String": return DataTypes.STRING();
            case "LocalDate": return DataTypes.DATE();
            case "LocalDateTime": return DataTypes.TIMESTAMP(6);
            case "Instant": return DataTypes.TIMESTAMP_LTZ(6);
            // Its last two arguments are its precision and its scale.
            case "BigDecimal":
                return DataTypes.DECIMAL(number(call, arguments.size() - 2), number(call, arguments.size() - 1));
            // A row for each item, with its place.
            case "String[]":
                return DataTypes.ROW(Arrays.asList(new DataTypes.Field[] {
                    DataTypes.FIELD("item", DataTypes.STRING()), DataTypes.FIELD("place", DataTypes.INT())
                }));
            default: return (DataType) ((DataType) arguments.get(0)).nullable();
        }
    }

    private static int number(CallContext call, int position) {
        return ((Integer) call.getArgumentValue(position, Integer.class).get()).intValue();
    }
}
