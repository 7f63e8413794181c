# SQLMesh's own config. vlroute reads it, and needs no change to it.
project: shop
disable_anonymized_analytics: true

gateways:
  local:
    connection:
      type: duckdb
      database: storage.duckdb

model_defaults:
  dialect: duckdb
  start: 2024-01-01
