MODEL (
  name finance.revenue,
  kind FULL,
  owner finance_team,
  description 'Revenue by region'
);

SELECT region, SUM(amount) AS revenue
FROM project_a_physical.sales.orders
GROUP BY region
