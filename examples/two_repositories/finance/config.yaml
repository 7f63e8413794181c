# SQLMesh's own config. Both repositories name the same state.
project: finance
disable_anonymized_analytics: true
default_gateway: finance

gateways:
  finance:
    connection:
      type: duckdb
      catalogs:
        finance_private: ../finance_private.duckdb
        sales_private: ../sales_private.duckdb
    state_connection:
      type: duckdb
      database: ../sqlmesh_state.duckdb

model_defaults:
  dialect: duckdb
  start: 2024-01-01
