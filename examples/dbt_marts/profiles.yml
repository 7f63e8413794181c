shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: warehouse.duckdb, schema: sandbox}
    prod: {type: duckdb, path: warehouse.duckdb, schema: analytics}
