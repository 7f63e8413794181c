# Tables that others own. They are listed, and never routed.
- name: system.information_schema.schemata
  columns:
    catalog_name: TEXT
    schema_name: TEXT
