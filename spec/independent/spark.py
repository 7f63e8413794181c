"""Apache Spark as the SQL engine of the Databricks stand-in. spec/support/cloud/spark.lua starts it.

It prints a loopback port, answers a line of JSON for each that the first to connect sends, and ends when that one leaves.
Spark has one catalog for views and few characters for names, so CATALOG.SCHEMA.NAME is given another name here.
"""
import json
import logging
import re
import socket
import sys

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

STRING = r"'(?:\\.|[^'\\])*'"
PART = r"(?:`(?:``|[^`])*`|\w+)"
NAME = rf"{PART}(?:\.{PART})*"
TOKEN = re.compile(rf"""{STRING}|"(?:\\.|[^"\\])*"|--[^\n]*|/\*.*?\*/|(?P<name>{NAME})""", re.S)
RENAMED = re.compile(r"(?:`?spark_catalog`?\.)?`?(\w+?)_IN_(\w+)`?(?:\.`?(\w+)`?)?", re.I)

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m")
    .config("spark.sql.warehouse.dir", sys.argv[1])
    .config("spark.sql.shuffle.partitions", "1")
    .config("spark.sql.adaptive.enabled", "false")
    .config("spark.sql.codegen.wholeStage", "false")
    .getOrCreate()
)
spark.sparkContext.setLogLevel("OFF")
logging.disable(logging.CRITICAL)
parser = spark._jsparkSession.sessionState().sqlParser()
metastore = spark._jsparkSession.sharedState().externalCatalog()
catalogs = []


def items(sequence):
    return [sequence.apply(i) for i in range(sequence.size())]


def option(value):
    return value.get() if value.isDefined() else None


def parts_of(name):
    return [part.lower() for part in items(parser.parseMultipartIdentifier(name))]


def encode(part):
    return "".join(c if re.fullmatch("[a-z0-9]", c) else f"_{ord(c):x}_" for c in part)


def decode(part):
    return re.sub("_([0-9a-f]+)_", lambda found: chr(int(found[1], 16)), part)


def to_spark(sql, session_catalog):
    def rename(found):
        if "." not in (found["name"] or ""):
            return found[0]
        parts = parts_of(found[0])
        if session_catalog and len(parts) == 2 and re.search(r"\b(FROM|JOIN)\s+$", sql[: found.start()], re.I):
            parts.insert(0, session_catalog)
        if parts[:2] == ["system", "information_schema"]:
            return "information_" + parts[2]
        if parts[0] not in catalogs:
            return found[0]
        names = [f"{encode(parts[1])}_in_{encode(parts[0])}"] + [encode(part) for part in parts[2:3]]
        return ".".join(names + ["`" + column.replace("`", "``") + "`" for column in parts[3:]])

    return TOKEN.sub(rename, sql)


def from_spark(text):
    def restore(found):
        parts = [decode(part) for part in (found[2], found[1], found[3]) if part]
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts) if parts[0] in catalogs else found[0]

    return text and RENAMED.sub(restore, text)


def own_information(view):
    """The rows of a view of the information schema, from Spark's catalog; None for one that only Unity Catalog has."""
    if view not in ("schemata", "tables", "views", "columns"):
        return None
    rows = []
    for database in items(metastore.listDatabases("*_in_*")):
        schema, catalog = map(decode, database.split("_in_"))
        if view == "schemata":
            rows.append({"catalog_name": catalog, "schema_name": schema})
            continue
        for name in items(metastore.listTables(database)):
            table = metastore.getTable(database, name)
            row = {"table_catalog": catalog, "table_schema": schema, "table_name": decode(name)}
            kind = table.tableType().name()
            if view == "tables":
                altered = {"seconds": table.createTime() // 1000}
                rows.append(row | {"table_type": kind, "comment": option(table.comment()), "last_altered": altered})
            elif view == "views" and kind == "VIEW":
                rows.append(row | {"view_definition": from_spark(option(table.viewText()))})
            elif view == "columns":
                for i, field in enumerate(StructType.fromJson(json.loads(table.schema().json()))):
                    column = {"column_name": field.name, "ordinal_position": i, "comment": field.metadata.get("comment")}
                    rows.append(row | column | {"full_data_type": field.dataType.simpleString()})
    return rows


def literal(value):
    if isinstance(value, dict):
        return f"timestamp_seconds({value['seconds']})"
    return "CAST(NULL AS STRING)" if value is None else f"CAST(X'{str(value).encode().hex()}' AS STRING)"


def define_information(view, given):
    own = None if given["is_binding"] else own_information(view)
    blank = {"last_altered": {"seconds": 0}}  # VALUES needs a row, and types
    rows = (given["rows"] if own is None else own) + [blank]
    values = ", ".join("(" + ", ".join(literal(row.get(name)) for name in given["names"]) + ")" for row in rows)
    query = f"SELECT * FROM VALUES {values} AS v({', '.join(given['names'])}) LIMIT {len(rows) - 1}"
    spark.sql(query).createOrReplaceTempView("information_" + view)


def replace_table(name, rest):
    """Spark's own format cannot replace a table, as Delta can."""
    if not spark.catalog.tableExists(name):
        return spark.sql(f"CREATE TABLE {name}{rest}")
    spark.sql(f"CREATE TABLE {name}_next{rest}")
    spark.sql(f"DROP TABLE {name}")
    spark.sql(f"ALTER TABLE {name}_next RENAME TO {name}")


def comment_columns(name, pairs):
    """Spark has no statement for this yet, but reads the names and the strings."""
    table = metastore.getTable(*name.split("."))
    schema = StructType.fromJson(json.loads(table.schema().json()))
    for column, text in pairs:
        schema[parts_of(column)[0]].metadata["comment"] = spark.sql("SELECT " + text).first()[0]
    metastore.alterTableSchema(*name.split("."), spark._jsparkSession.parseDataType(schema.json()))


def rows_of(frame):
    names = [f"c{i}" for i in range(len(frame.columns))]
    texts = frame.toDF(*names).selectExpr(*[f"CAST({name} AS STRING)" for name in names]) if names else frame
    return [[False if cell is None else from_spark(cell) for cell in row] for row in texts.collect()]


def execute(order):
    sql = to_spark(order["sql"], order.get("catalog"))
    if re.match(r"GRANT |REVOKE |ALTER \w+ \S+ (ALTER COLUMN .* )?SET TAGS ", sql):
        return {"how": "unknown to Spark"}
    if found := re.fullmatch(rf"COMMENT ON COLUMN (\w+\.\w+)\.({PART}) IS ({STRING})", sql, re.S):
        comment_columns(found[1], [(found[2], found[3])])
        return {"how": "emulated"}
    if found := re.fullmatch(r"COMMENT ON TABLE (\w+\.\w+) COLUMN \((.*)\)", sql, re.S):
        comment_columns(found[1], re.findall(rf"({PART}) IS ({STRING})", found[2], re.S))
        return {"how": "emulated"}
    parser.parsePlan(order["sql"])
    if found := re.fullmatch(r"CREATE OR REPLACE TABLE (\w+\.\w+)(.*)", sql, re.S):
        replace_table(found[1], found[2])
        return {"how": "run as CREATE and RENAME", "rows": []}
    for view, given in (order["information"] or {}).items():
        define_information(view, given)
    return {"how": "run", "rows": rows_of(spark.sql(sql))}


def reset(order):
    for database in items(metastore.listDatabases("*_in_*")):
        spark.sql(f"DROP SCHEMA {database} CASCADE")
    catalogs[:] = order["catalogs"]
    for catalog in catalogs:
        spark.sql(f"CREATE SCHEMA default_in_{encode(catalog)}")
    return {}


def answer(order):
    try:
        return reset(order) if "catalogs" in order else execute(order)
    except PySparkException as fault:
        return {"how": "refused", "error": from_spark(str(fault).strip().split("\nJVM stacktrace")[0])}
    except KeyError as fault:
        return {"how": "refused", "error": f"[UNRESOLVED_COLUMN] {fault}"}


with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    listener.settimeout(60)
    with listener.accept()[0].makefile("rw", encoding="utf-8") as master:
        for line in master:
            print(json.dumps(answer(json.loads(line))), file=master, flush=True)
