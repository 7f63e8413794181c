select id, region, amount from {{ ref('raw_orders') }}
