local json_schema = require("vlroute.config.json_schema")

---@type vlroute.Command
return {
  order = 2,
  summary = "Print the JSON Schema of vlroute.yaml, for an editor",
  examples = { "vlroute schema --out vlroute.schema.json" },
  flags = { "out" },
  run = json_schema,
  text = tostring,
  formats = { json = tostring },
}
