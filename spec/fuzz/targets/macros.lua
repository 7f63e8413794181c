-- dbt's macros: the input is a file of them, a model that may call them, and the body of a naming macro.
local fs = require("vlroute.base.fs")
local limits = require("vlroute.base.limits")

limits.jinja_steps, limits.jinja_bytes = 4000, 1 << 16
local Config = require("vlroute.owners.dbt.config")
local Macros = require("vlroute.owners.dbt.macros")
local NamingMacro = require("vlroute.owners.dbt.macros.names")
local calls = require("vlroute.owners.dbt.calls")
local json = require("vlroute.native.json")
local parse = require("vlroute.formats.jinja.parse")
local problems = require("vlroute.base.problems")
local scopes = require("vlroute.owners.dbt.scope")
local yaml = require("vlroute.formats.yaml")

local FOLDER = assert(os.getenv("FUZZ_SCRATCH"))
local FILE = fs.join(FOLDER, "macros.sql")
local PROJECT = "name: shop\nvars: {l: [a, b], m: {k: v}, r: \"{{ ref('x') }}\"}"
local TARGET = { name = "prod", type = "duckdb", database = "wh", schema = "s" }

local function read_macros(text)
  do
    local file <close> = assert(io.open(FILE, "wb"))
    file:write(text)
  end
  local importer = {
    project = { path = FOLDER },
    dbt = { name = "shop", file = yaml.parse(PROJECT, "dbt_project.yml"), variables = {}, special = {} },
    env = { SET = "value" },
    ctx = { target = TARGET },
    scope = scopes.new({}, {}, {}, TARGET),
  }
  return Macros.read(importer, { { kind = "macro", extension = "sql", file = FILE } }, problems.report())
end

return function(input)
  local macros = read_macros(input .. "{% macro generate_schema_name(c, node) %}" .. input .. "{% endmacro %}")
  local config = Config.new("duckdb")
  local node = { name = "m", resource_type = "model", config = config.values }
  local draft =
    { type = "model", name = "m", fqn = { "shop", "m" }, file = { extension = "sql", inner = "m.sql", path = "m.sql" } }
  local macro = NamingMacro.find(macros, "schema", "shop")
  if macro then
    local _, fault = macro:run("x", { node = node, draft = draft, config = config, target = TARGET, generated = {} })
    assert(not fault or fault.origin and type(fault.template_fault) == "string", "a fault lacks its place or cause")
  end
  local found = calls.runner(macros, "shop")(parse(input, "m.sql"), "m.sql", draft)
  config:add(found)
  for _, ref in ipairs(found.refs) do
    assert(type(ref.name) == "string" and type(ref.version) ~= "table", "a ref is not plain")
  end
  for _, setting in ipairs(found) do
    assert(setting.doubt or pcall(json.encode, { setting.value }), "a setting is not plain")
  end
end
