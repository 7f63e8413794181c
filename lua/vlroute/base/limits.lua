-- Limits on users' files, far above what real projects need. docs/limits.md lists them.
return {
  file_bytes = 64 << 20, -- config, model and policy files
  data_bytes = 1 << 30, -- seeds, manifests and exports
  nesting = 100, -- in YAML, Jinja, Python arguments and blueprints
  yaml_nodes = 2000000, -- with aliases expanded
  blueprints = 100000, -- of one model file
  python_steps = 2000000, -- in working out one file's constants
  jinja_steps = 1000000,
  jinja_bytes = 64 << 20,
}
