MODEL (
  name sales.raw_orders,
  kind SEED (path '../seeds/orders.csv')
);
