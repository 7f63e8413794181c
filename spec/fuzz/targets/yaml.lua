-- YAML, then the schema of a config; and the same text as a .env file.
local dotenv = require("vlroute.formats.dotenv")
local limits = require("vlroute.base.limits")
local problems = require("vlroute.base.problems")
local validate = require("vlroute.config.validate")
local yaml = require("vlroute.formats.yaml")

limits.yaml_nodes = 5000

return function(input)
  dotenv.load(input, ".env", {}, problems.report())
  local root = yaml.parse(input, "config.yaml", { as_dbt = #input % 2 == 0 })
  root:merge(root):plain()
  validate(root, problems.report())
end
