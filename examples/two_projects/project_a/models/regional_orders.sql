MODEL (
  name @{region}.orders,
  kind VIEW,
  blueprints ((region := 'north'), (region := 'south'))
);

SELECT id, amount
FROM sales.orders
WHERE region = @region
