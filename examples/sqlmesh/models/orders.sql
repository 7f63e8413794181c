-- vlroute could not build an incremental model, but it can publish one.
MODEL (
  name sales.orders,
  kind INCREMENTAL_BY_TIME_RANGE (time_column day)
);

SELECT id, region, amount, day
FROM sales.raw_orders
WHERE day BETWEEN @start_date AND @end_date
