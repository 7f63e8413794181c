project: a
gateways:
  main:
    connection: {type: duckdb, database: store.duckdb}
    virtual_layer_catalog: pub
model_defaults: {dialect: duckdb}
environment_suffix_target: catalog
