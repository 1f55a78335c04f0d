package firn.iceberg;

import firn.proto.v1.Comparison;
import firn.proto.v1.Predicate;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.expressions.And;
import org.apache.iceberg.expressions.BoundPredicate;
import org.apache.iceberg.expressions.BoundReference;
import org.apache.iceberg.expressions.BoundTransform;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Not;
import org.apache.iceberg.expressions.Or;
import org.apache.iceberg.expressions.UnboundPredicate;
import org.apache.iceberg.types.Type;

/** Turns Iceberg's filters into the API's, by field id, so that renaming a column is harmless. */
final class Predicates {
  private static final int MAX_DEPTH = 40; // The server takes 45 levels.

  private final Schema schema;
  private final boolean caseSensitive;

  private Predicates(Schema schema, boolean caseSensitive) {
    this.schema = schema;
    this.caseSensitive = caseSensitive;
  }

  static Predicate toMessage(Expression filter, Schema schema, boolean caseSensitive) {
    return new Predicates(schema, caseSensitive).convert(filter, 1);
  }

  private Predicate convert(Expression filter, int depth) {
    UseStockPath.when(depth > MAX_DEPTH, "its filter is nested too deeply");
    Predicate.Builder message = Predicate.newBuilder();
    if (filter instanceof UnboundPredicate<?> unbound) {
      return convert(bind(unbound), depth);
    }
    if (filter instanceof BoundPredicate<?> bound) {
      return message.setComparison(compare(bound)).build();
    }
    return switch (filter.op()) {
      case TRUE -> message.setConstant(true).build();
      case FALSE -> message.setConstant(false).build();
      case NOT -> message.setNegation(convert(((Not) filter).child(), depth + 1)).build();
      case AND -> message.setAllOf(operands(filter, depth)).build();
      case OR -> message.setAnyOf(operands(filter, depth)).build();
      default -> throw new UseStockPath("its filter has " + filter.op());
    };
  }

  private Expression bind(UnboundPredicate<?> predicate) {
    try {
      return predicate.bind(schema.asStruct(), caseSensitive);
    } catch (ValidationException misfit) {
      throw new UseStockPath("its filter does not fit the schema: " + misfit.getMessage());
    }
  }

  /** Flattens a chain of one operator, which engines build from pairs. */
  private Predicate.List operands(Expression chain, int depth) {
    Predicate.List.Builder list = Predicate.List.newBuilder();
    Deque<Expression> pending = new ArrayDeque<>(List.of(chain));
    while (!pending.isEmpty()) {
      Expression next = pending.pop();
      if (next.op() != chain.op()) {
        list.addOperands(convert(next, depth + 1));
      } else if (next instanceof And and) {
        pending.push(and.right());
        pending.push(and.left());
      } else {
        pending.push(((Or) next).right());
        pending.push(((Or) next).left());
      }
    }
    return list.build();
  }

  private static Comparison compare(BoundPredicate<?> predicate) {
    Comparison.Builder comparison = Comparison.newBuilder()
                                        .setFieldId(predicate.ref().fieldId())
                                        .setOp(operator(predicate.op()));
    if (predicate.term() instanceof BoundTransform<?, ?> term) {
      comparison.setTransform(term.transform().toString());
    } else {
      UseStockPath.when(!(predicate.term() instanceof BoundReference), "of a term in its filter");
    }
    Type type = predicate.term().type();
    if (predicate.isLiteralPredicate()) {
      comparison.addValues(
          ContentFiles.toValue(type, predicate.asLiteralPredicate().literal().value()));
    } else if (predicate.isSetPredicate()) {
      for (Object value : predicate.asSetPredicate().literalSet()) {
        comparison.addValues(ContentFiles.toValue(type, value));
      }
    }
    return comparison.build();
  }

  private static Comparison.Operator operator(Expression.Operation operation) {
    try {
      return Comparison.Operator.valueOf("OPERATOR_"
                                         + operation.name()); // The names are Iceberg's.
    } catch (IllegalArgumentException unknown) {
      throw new UseStockPath("its filter has " + operation);
    }
  }
}
