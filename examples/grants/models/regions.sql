MODEL (name crm.regions, kind FULL, description 'How many customers each region has');

SELECT region, count(*) AS customers FROM crm.customers GROUP BY region
