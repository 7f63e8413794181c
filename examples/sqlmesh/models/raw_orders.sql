MODEL (
  name sales.raw_orders,
  kind SEED (path '../seeds/orders.csv'),
  columns (id INT, region TEXT, amount INT, day DATE)
);
