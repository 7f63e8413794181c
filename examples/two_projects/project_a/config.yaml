project: a

gateways:
  project_a:
    connection:
      type: duckdb
      database: project_a_physical.duckdb
    # Not listed in the connection, so it is the file project_a_published.duckdb beside the physical one.
    virtual_layer_catalog: project_a_published

gateway_managed_virtual_layer: true

model_defaults:
  dialect: duckdb
  gateway: project_a
