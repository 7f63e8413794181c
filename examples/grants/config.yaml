# Grants readers access to each view as it is published: see policies/publishing.lua.
# It needs a PostgreSQL database with the roles named below, and the PG variables that psql takes.
project: grants

gateways:
  warehouse:
    connection:
      type: postgres
      host: "{{ env_var('PGHOST') }}"
      port: "{{ env_var('PGPORT', 5432) }}"
      user: "{{ env_var('PGUSER') }}"
      password: "{{ env_var('PGPASSWORD') }}"
      database: "{{ env_var('PGDATABASE', 'warehouse') }}"

model_defaults:
  dialect: postgres

variables:
  readers: "{{ env_var('READERS', 'analysts') }}"
  pii_readers: "{{ env_var('PII_READERS', 'support') }}"
