gateways:
  prod:
    virtual_layer_catalog: published
    publish: {include: ["path:models/marts"]}
