MODEL (name crm.customers, kind FULL, tags (pii));

SELECT * FROM (VALUES ('ada@example.com', 'north'), ('bo@example.com', 'north')) AS known (email, region)
