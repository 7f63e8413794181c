-- Loads a project's own engine, engines/TYPE.lua: a table of methods, with its `facts` and what it `extends`.
local bundled_facts = require("vlroute.model.engine_facts")
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local own = {}

local DEFAULT_FACTS = { catalogs = "many", compare = "lower", quote = '"', identity = {} }

-- Each fact's type in Lua, or its choices.
local FACTS = {
  title = "string",
  dialect = "string",
  catalogs = { "none", "one", "many" },
  catalog_key = "string",
  default_catalog = "string",
  compare = { "keep", "lower", "lower_ascii" },
  quote = { '"', "`" },
  longest = "number",
  counts_bytes = "boolean",
  forbidden = "string",
  forbidden_in_schema = "string",
  identity = "table",
  has_grants = "boolean",
  has_secure_views = "boolean",
}

---@param origin vlroute.Origin
---@param message string
local function refuse(origin, message)
  problems.raise({
    origin = origin,
    message = secrets.redact(message),
    help = "docs/own-engine.md says what an engine's file holds",
  })
end

---@param key any
---@return boolean
local function cannot_identify(key)
  return type(key) ~= "string" or secrets.is_secret_name(key)
end

---@param name any
---@param value any
---@return string? fault
local function check_fact(name, value)
  local rule = FACTS[name]
  if not rule then
    return ("%s is no fact; the facts are %s"):format(name, wording.series(tables.keys(FACTS)))
  elseif type(rule) == "table" then
    if not tables.set(rule)[value] then
      return ("facts.%s should be %s"):format(name, wording.series(rule, "or"))
    end
  elseif type(value) ~= rule and not (name == "longest" and value == false) then
    return ("facts.%s should be a %s"):format(name, rule)
  elseif name == "dialect" then
    return select(2, dialects.find(value))
  elseif name == "identity" and tables.filter(value, cannot_identify)[1] then
    return "facts.identity is stored, so it should list the names of settings that hold no secret"
  end
end

---@param file string
---@return table
local function run(file)
  local chunk, fault = load(fs.read(file), "@" .. file, "t")
  local ok, result = false, fault ---@type boolean, any
  if chunk then
    ok, result = pcall(chunk)
  end
  if not ok then
    local line, message = tostring(result):match("^[^\n]-%.lua:(%d+): (.*)")
    refuse({ file = file, line = tonumber(line) }, "the engine failed to load: " .. (message or tostring(result)))
  elseif type(result) ~= "table" or type(result.facts or {}) ~= "table" then
    refuse({ file = file }, "an engine's file returns a table of methods, with a table of `facts`")
  end
  return result
end

---@param file string
---@param type string # the connection's; a bundled engine of that name is extended
---@return table # its methods over those that it extends, and its facts likewise
function own.load(file, type)
  local engine, origin = run(file), { file = file }
  local base = engine.extends or type
  if engine.extends and not bundled_facts[base] then
    refuse(origin, "`extends` should be one of " .. wording.series(tables.keys(bundled_facts), "or"))
  end
  for name, value in pairs(engine.facts or {}) do
    local fault = check_fact(name, value)
    if fault then
      refuse(origin, fault)
    end
  end
  local facts = tables.merge(DEFAULT_FACTS, { title = type }, bundled_facts[base], engine.facts)
  if not facts.dialect then
    refuse(origin, "the engine needs facts.dialect, or the name of an engine that it `extends`")
  end
  local inherited = bundled_facts[base] and engines.driver(base) -- not every file beside the engines is one
  local writes_own_query = engine.publish or engine.select or engine.create_view
  local comments_otherwise = engine.comment or inherited and facts.dialect ~= bundled_facts[base].dialect
  inherited = tables.merge(inherited, comments_otherwise and { comments_columns = false } or nil)
  if engine.list or engine.will_list or engine.list_catalogs then -- a bundled `list_catalogs` would go around these
    inherited.list_catalogs, inherited.lists_for_all_gateways = nil, nil
  end
  return tables.merge(inherited, writes_own_query and { shapes_views = false } or nil, engine, { facts = facts })
end

return own
