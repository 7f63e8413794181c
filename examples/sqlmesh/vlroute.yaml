gateways:
  local:
    virtual_layer_catalog: published

tables:
  owner: sqlmesh
