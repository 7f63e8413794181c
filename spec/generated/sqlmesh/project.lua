-- Generates a small SQLMesh project with odd but legal settings.
--
-- It leaves out what docs/sqlmesh.md lists as different on purpose.
local Writer = require("spec.generated.sqlmesh.models")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local words = require("spec.generated.sqlmesh.words")

local HELPERS = [[
from sqlmesh import model

def wrapped(function, *arguments, **keywords):
    return model(*arguments, **keywords)(function)
]]

local function connection(engine, catalog)
  if not engine.key then
    return { type = engine.type, catalogs = { [catalog] = ":memory:" } }
  end
  local settings = { type = engine.type, [engine.key] = catalog, check_import = false }
  for key in engine.needs:gmatch("%S+") do
    settings[key] = key == "port" and 5432 or "unused"
  end
  return settings
end

local function add_environments(random, config, engine)
  config.environment_suffix_target = random:maybe(50, { "schema", "table", engine.has_catalogs and "catalog" or nil })
  if engine.has_catalogs and config.environment_suffix_target ~= "catalog" and random:chance(30) then
    config.environment_catalog_mapping =
      { [random:pick({ "^prod$", "dev", "pr.*", "(?!prod)" })] = random:pick(words.CATALOGS) }
  end
end

local function generate_config(random, engine, project)
  local strategy = random:maybe(12, words.STRATEGIES)
  local config = {
    gateways = {},
    default_gateway = random:pick(project.gateways),
    model_defaults = {
      dialect = project.dialect .. (strategy and ", normalization_strategy = " .. strategy or ""),
      kind = random:maybe(15, { "FULL", "full" }),
      enabled = random:maybe(6, { false, "@flag" }),
    },
    model_naming = { infer_names = project.infers_names },
    gateway_managed_virtual_layer = random:chance(30),
    variables = {
      plain = random:pick(words.PLAIN),
      odd = random:pick(words.ODD),
      level = random:number(3),
      flag = random:chance(50),
      kind_name = random:pick({ "FULL", "full" }),
      per_gateway = "anywhere",
      areas = { "East", "far west" },
    },
  }
  local catalogs = random:shuffled(words.CATALOGS)
  for i, name in ipairs(project.gateways) do
    config.gateways[name] = {
      connection = connection(engine, catalogs[i]),
      variables = random:maybe(50, { { per_gateway = random:pick(words.PLAIN) }, { PER_GATEWAY = name, level = 0 } }),
    }
  end
  add_environments(random, config, engine)
  return config
end

return function(random)
  local engine = random:pick(words.ENGINES)
  local project = {
    dialect = random:maybe(30, words.DIALECT_NAMES) or engine.dialect,
    gateways = tables.slice(random:shuffled(words.GATEWAYS), 1, random:number(3)),
    infers_names = random:chance(25),
    has_catalogs = engine.has_catalogs,
  }
  local config = generate_config(random, engine, project)
  project.suffixes_catalog = config.environment_suffix_target == "catalog"
  local files = {
    ["config.yaml"] = json.encode(config),
    ["seeds/rows.csv"] = "id,ds\n1,2024-01-01\n",
    ["helpers.py"] = HELPERS,
    ["external_models.yaml"] = random:maybe(15, { "- name: Raw.Events\n  columns: {id: int}\n" }),
  }
  for number = 1, random:number(4) do
    local language = random:chance(25) and "python" or "sql"
    local folder = random:pick({ "sales/", "Marts/", "a/B/", engine.has_catalogs and "w/x/y/" or "c/" })
    local writer = Writer.new(random, project, number)
    local path = ("models/%s%s_%d.%s"):format(
      folder,
      random:pick(words.PLAIN),
      number,
      language == "sql" and "sql" or "py"
    )
    files[path] = writer[language](writer, not project.infers_names or random:chance(40))
  end
  local environment, gateway = random:pick(words.ENVIRONMENTS), random:maybe(25, project.gateways)
  local is_preview = random:chance(50)
  files["vlroute.yaml"] = is_preview and "tables: {owner: sqlmesh}\n" or nil
  return {
    files = files,
    environment = environment,
    gateway = gateway,
    arguments = ("routes %s%s%s"):format(
      environment,
      gateway and " --gateway " .. gateway or "",
      is_preview and " --from-files" or ""
    ),
  }
end
