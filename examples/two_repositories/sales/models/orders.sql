MODEL (name sales.orders, kind FULL, description 'One row for each order');

SELECT id, region, amount, note
FROM (VALUES (1, 'north', 120, 'gift'), (2, 'south', 100, 'rush')) AS orders (id, region, amount, note)
