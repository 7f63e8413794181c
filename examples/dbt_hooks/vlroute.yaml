gateways:
  prod:
    virtual_layer_catalog: published
