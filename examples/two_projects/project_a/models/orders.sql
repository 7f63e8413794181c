MODEL (
  name sales.orders,
  kind FULL,
  owner sales_team,
  description 'Orders that were paid'
);

SELECT id, region, amount
FROM sales.raw_orders
WHERE status = 'paid'
