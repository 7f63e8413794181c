MODEL (
  name sales.revenue,
  kind FULL
);

SELECT region, SUM(amount) AS revenue
FROM sales.orders
GROUP BY region
