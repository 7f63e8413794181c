gateways:
  sales:
    virtual_layer_catalog: sales_published

  # The other team's connection, so that a deploy here can keep their views true. Their route is theirs to set.
  finance:
    connection:
      type: duckdb
      catalogs:
        finance_private: ../finance_private.duckdb
        sales_private: ../sales_private.duckdb

# This repository's models take this gateway's route, whichever others are loaded with it.
model_defaults:
  gateway: sales

tables:
  owner: sqlmesh

# Both repositories use one store. Across machines, give it a `connection` in place of a folder.
state:
  folder: ../.vlroute/state
