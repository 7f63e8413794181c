# vlroute.yaml says which models get a view, and who may read it.
# It needs a PostgreSQL database with the role named there, and the PG variables that psql takes.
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
