MODEL (
  name ops.schemas,
  kind VIEW,
  description 'The schemas that a reader has attached'
);

SELECT catalog_name, schema_name
FROM system.information_schema.schemata
