name: shop
profile: shop

models:
  shop:
    marts:
      +materialized: table
      +schema: marts
      +meta:
        gateway: sales
