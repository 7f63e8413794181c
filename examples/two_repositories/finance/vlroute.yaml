gateways:
  finance:
    virtual_layer_catalog: finance_published

  # The other team's connection, so that a deploy here can keep their views true. Their route is theirs to set.
  sales:
    connection:
      type: duckdb
      catalogs:
        sales_private: ../sales_private.duckdb
        finance_private: ../finance_private.duckdb

# This repository's models take this gateway's route, whichever others are loaded with it.
model_defaults:
  gateway: finance

tables:
  owner: sqlmesh

# Both repositories use one store. Across machines, give it a `connection` in place of a folder.
state:
  folder: ../.vlroute/state
