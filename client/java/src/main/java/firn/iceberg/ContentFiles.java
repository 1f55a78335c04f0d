package firn.iceberg;

import com.google.protobuf.ByteString;
import com.google.protobuf.NullValue;
import firn.proto.v1.ColumnStats;
import firn.proto.v1.ContentFile;
import firn.proto.v1.FileContent;
import firn.proto.v1.FileFormat;
import firn.proto.v1.FileRef;
import firn.proto.v1.Value;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ContentFileUtil;

/** Turns Iceberg's files and values into the API's. */
final class ContentFiles {
  private ContentFiles() {}

  static FileRef toReference(org.apache.iceberg.ContentFile<?> file) {
    FileRef.Builder reference = FileRef.newBuilder().setPath(file.location());
    if (file instanceof DeleteFile deletes) {
      ifSet(deletes.contentOffset(), reference::setContentOffset);
    }
    return reference.build();
  }

  static ContentFile toMessage(org.apache.iceberg.ContentFile<?> file, TableMetadata table) {
    UseStockPath.when(file.keyMetadata() != null, "its files are encrypted");
    ContentFile.Builder message = ContentFile.newBuilder()
                                      .setPath(file.location())
                                      .setContent(content(file))
                                      .setFormat(format(file))
                                      .setSpecId(file.specId())
                                      .setRecordCount(file.recordCount())
                                      .setSizeBytes(file.fileSizeInBytes());
    addPartition(file, table.spec(file.specId()), message);
    addColumns(file, message);
    ifSet(file.splitOffsets(), message::addAllSplitOffsets);
    ifSet(file.sortOrderId(), message::setSortOrderId);
    if (file instanceof DeleteFile deletes) {
      ifSet(deletes.equalityFieldIds(), message::addAllEqualityFieldIds);
      ifSet(ContentFileUtil.referencedDataFileLocation(deletes), message::setReferencedDataFile);
      ifSet(deletes.contentOffset(), message::setContentOffset);
      ifSet(deletes.contentSizeInBytes(), message::setContentSizeBytes);
    }
    return message.build();
  }

  /** `value` is null, or in Iceberg's internal form for `type`. */
  static Value toValue(Type type, Object value) {
    if (value == null) {
      return Value.newBuilder().setNullValue(NullValue.NULL_VALUE).build();
    }
    // The binary form of a decimal leaves out its scale.
    UseStockPath.when(!type.typeId().javaClass().isInstance(value)
                          || value instanceof BigDecimal decimal
                              && decimal.scale() != ((Types.DecimalType) type).scale(),
                      "a value is not of its column's type");
    return toValue(Conversions.toByteBuffer(type, value));
  }

  private static Value toValue(ByteBuffer bytes) {
    return Value.newBuilder().setBytesValue(ByteString.copyFrom(bytes.duplicate())).build();
  }

  private static void addPartition(org.apache.iceberg.ContentFile<?> file, PartitionSpec spec,
                                   ContentFile.Builder message) {
    UseStockPath.when(spec == null, "a file's partition spec is newer than the table as loaded");
    List<Types.NestedField> fields = spec.partitionType().fields();
    for (int i = 0; i < fields.size(); i++) {
      // Iceberg's writers leave out a partition whose fields are all void.
      boolean isPresent = file.partition() != null && i < file.partition().size();
      UseStockPath.when(!isPresent && spec.isPartitioned(), "a file has no partition");
      Object value = isPresent ? file.partition().get(i, Object.class) : null;
      message.addPartition(toValue(fields.get(i).type(), value));
    }
  }

  private static void addColumns(org.apache.iceberg.ContentFile<?> file,
                                 ContentFile.Builder message) {
    Map<Integer, ColumnStats.Builder> columns = new TreeMap<>();
    fill(columns, file.columnSizes(), ColumnStats.Builder::setSizeBytes);
    fill(columns, file.valueCounts(), ColumnStats.Builder::setValueCount);
    fill(columns, file.nullValueCounts(), ColumnStats.Builder::setNullCount);
    fill(columns, file.nanValueCounts(), ColumnStats.Builder::setNanCount);
    fill(columns, file.lowerBounds(), (column, bound) -> column.setLowerBound(toValue(bound)));
    fill(columns, file.upperBounds(), (column, bound) -> column.setUpperBound(toValue(bound)));
    columns.values().forEach(message::addColumns);
  }

  private static <T> void fill(Map<Integer, ColumnStats.Builder> columns, Map<Integer, T> values,
                               BiConsumer<ColumnStats.Builder, T> setter) {
    if (values == null) {
      return;
    }
    values.forEach((id, value) -> {
      if (value != null) {
        setter.accept(columns.computeIfAbsent(id, key -> ColumnStats.newBuilder().setFieldId(key)),
                      value);
      }
    });
  }

  private static FileContent content(org.apache.iceberg.ContentFile<?> file) {
    return switch (file.content()) {
      case DATA -> FileContent.FILE_CONTENT_DATA;
      case POSITION_DELETES -> FileContent.FILE_CONTENT_POSITION_DELETES;
      case EQUALITY_DELETES -> FileContent.FILE_CONTENT_EQUALITY_DELETES;
      default -> throw new UseStockPath("a file's content is " + file.content());
    };
  }

  private static FileFormat format(org.apache.iceberg.ContentFile<?> file) {
    return switch (file.format()) {
      case PARQUET -> FileFormat.FILE_FORMAT_PARQUET;
      case ORC -> FileFormat.FILE_FORMAT_ORC;
      case AVRO -> FileFormat.FILE_FORMAT_AVRO;
      case PUFFIN -> FileFormat.FILE_FORMAT_PUFFIN;
      default -> throw new UseStockPath("a file's format is " + file.format());
    };
  }

  private static <T> void ifSet(T value, Consumer<T> setter) {
    if (value != null) {
      setter.accept(value);
    }
  }
}
