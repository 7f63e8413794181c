name: shop
profile: shop

models:
  shop:
    finance:
      +schema: finance
