project: b

gateways:
  project_b:
    connection:
      type: duckdb
      catalogs: # the first is the default; the second is there because this project reads project a
        project_b_physical: project_b_physical.duckdb
        project_a_physical: project_a_physical.duckdb
    virtual_layer_catalog: project_b_published

gateway_managed_virtual_layer: true

model_defaults:
  dialect: duckdb
  gateway: project_b
