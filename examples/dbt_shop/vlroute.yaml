# The marts name this gateway in dbt_project.yml. It has no connection, so it uses that of the environment's target.
# Everything else is on the target's own gateway, which has no route, and so stays where dbt put it.
gateways:
  sales:
    virtual_layer_catalog: sales_published
