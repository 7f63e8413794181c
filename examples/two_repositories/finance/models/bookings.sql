MODEL (name finance.bookings, kind VIEW, description 'The orders, as sales has them');

SELECT * FROM sales_private.sales.orders
