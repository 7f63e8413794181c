# SQLMesh's own config. Both repositories name the same state.
project: sales
disable_anonymized_analytics: true
default_gateway: sales

gateways:
  sales:
    connection:
      type: duckdb
      catalogs:
        sales_private: ../sales_private.duckdb
        finance_private: ../finance_private.duckdb
    state_connection:
      type: duckdb
      database: ../sqlmesh_state.duckdb

model_defaults:
  dialect: duckdb
  start: 2024-01-01
