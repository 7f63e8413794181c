-- Helpers for the specs of policies: a project in a few lines, and questions to ask of it. No warehouse is touched.
local dialects = require("vlroute.model.dialects")
local expect = require("vlroute.base.expect")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local specs = require("vlroute.policy.specs")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute.api")
local wording = require("vlroute.base.wording")

---@class vlroute.Testing
local testing = {}

---@class vlroute.ProjectOutline
---@field models table<string, table<string, any>>? # by name: each one's properties, and its `query` and `path`
---@field gateways table<string, table<string, any>>? # by name: each one's settings, and its `catalog`
---@field config table<string, any>? # further settings
---@field files table<string, string>? # further files, by path
---@field env table<string, string>? # the only variables that it sees
---@field policies string? # a folder; by default, the one that holds the spec's `spec` folder, over those listed beneath it

local OUTLINE = tables.words("models gateways config files env policies")
local GATEWAYS = { main = { catalog = "physical", virtual_layer_catalog = "published" } }
local AS_WRITTEN = tables.words("kind blueprints columns depends_on")
local IN_BRACKETS = tables.words("column_descriptions grants virtual_properties")

---@class vlroute.TestProject
---@field package files table<string, string>
---@field package options vlroute.GivenOptions
local Project = {}
Project.__index = Project

---@param value any
---@return string
local function as_sql(value)
  if type(value) == "table" and value[1] == nil then
    local entries = tables.map(tables.keys(value), function(key)
      return dialects.quote(dialects.get("duckdb"), key) .. " = " .. as_sql(value[key])
    end)
    return "(" .. table.concat(entries, ", ") .. ")"
  elseif type(value) == "table" then
    return "(" .. table.concat(tables.map(value, as_sql), ", ") .. ")"
  end
  return type(value) == "string" and vlroute.resolver.literal(value, "duckdb") or tostring(value)
end

---@param name string
---@param model table<string, any>
---@return string
local function model_file(name, model)
  local properties = { "name " .. name }
  for key, value in tables.sorted(model) do
    if key ~= "query" and key ~= "path" then
      local is_sql = AS_WRITTEN[key] or tostring(value):find(IN_BRACKETS[key] and "^[@(]" or "^@")
      properties[#properties + 1] = key .. " " .. (is_sql and value or as_sql(value))
    end
  end
  return ("MODEL (%s);\n%s\n"):format(table.concat(properties, ", "), model.query or "SELECT 1 AS id")
end

---@param outline vlroute.ProjectOutline
---@return table
local function config_of(outline)
  local gateways = {}
  for name, given in pairs(outline.gateways or GATEWAYS) do
    local connection = { type = "duckdb", database = (given.catalog or name) .. ".duckdb" }
    gateways[name] = tables.merge({ connection = connection }, given)
    gateways[name].catalog = nil
  end
  local config = tables.merge({ gateways = gateways, gateway_managed_virtual_layer = true }, outline.config)
  config.model_defaults = tables.merge({ dialect = "duckdb" }, config.model_defaults)
  return config
end

---@param outline vlroute.ProjectOutline
---@return table<string, string>
local function files_of(outline)
  local files = tables.merge(outline.files)
  if not files["dbt_project.yml"] then
    files["config.yaml"] = files["config.yaml"] or json.encode(config_of(outline), 2)
  elseif outline.gateways or outline.config then
    files["vlroute.yaml"] = json.encode(tables.merge({ gateways = outline.gateways }, outline.config), 2)
  end
  for name, model in pairs(outline.models or {}) do
    local stem = name:gsub("[^%w_.]", "_")
    files[model.path or ("models/%s.sql"):format(stem)] = model_file(name, model)
  end
  return files
end

---@return string
local function policies_of_caller()
  for level = 3, 10 do
    local spec = (debug.getinfo(level, "S") or { source = "" }).source:match("^@(.*)")
    if spec then
      return spec:match("^(.+)/spec/") or (spec:find("^spec/") and "." or "policies")
    end
  end
  return "policies"
end

---Describes a project. Its files exist only while a question is being answered.
---@param outline vlroute.ProjectOutline
---@return vlroute.TestProject
function testing.project(outline)
  expect("outline", outline, "table")
  for key, value in pairs(outline) do
    if not OUTLINE[key] then
      error(("a project has no %s; it has %s"):format(key, table.concat(tables.keys(OUTLINE), ", ")), 2)
    end
    expect(key, value, key == "policies" and "string" or "table")
  end
  local policies = outline.policies or specs.layers(policies_of_caller())
  local options = { cache = false, env = outline.env or {}, policies = policies }
  return setmetatable({ files = files_of(outline), options = options }, Project)
end

---@param folder string
---@param paths string[]
local function remove(folder, paths)
  for _, path in ipairs(paths) do
    while path ~= "." and os.remove(fs.join(folder, path)) do
      path = fs.folder(path)
    end
  end
  os.remove(folder)
end

---Writes the project to a folder of its own, calls the API on it, and removes it.
---@param project vlroute.TestProject
---@param environment string?
---@param ask fun(options: vlroute.GivenOptions): any
---@return any
local function with_files(project, environment, ask)
  local name = "vlroute-" .. resolver.hash(system.random_bytes())
  local folder = fs.join(os.getenv("TMPDIR") or "/tmp", name)
  local ok, result = pcall(function()
    for path, text in pairs(project.files) do
      assert(not fs.is_absolute(path) and not fs.normalize(path):find("^%.%./"), path .. " is outside the project")
      fs.make_folder(fs.folder(fs.join(folder, path)))
      fs.write(fs.join(folder, path), text)
    end
    local place = { projects = { folder }, state = fs.join(folder, "state"), environment = environment }
    return ask(tables.merge(project.options, place))
  end)
  remove(folder, fs.list(folder))
  if not ok then
    error((tostring(result):gsub(folder:gsub("%W", "%%%0") .. "/", "")), 0)
  end
  return result
end

---All that `vlroute.explain` tells of a model.
---@param model string
---@param environment string?
---@return vlroute.Explanation
function Project:explain(model, environment)
  expect("model", model, "string")
  return with_files(self, environment, function(options)
    return vlroute.explain(model, options)
  end)
end

---The name of a model's first view, if it has one.
---@param model string
---@param environment string?
---@return string?
function Project:view(model, environment)
  local view = self:explain(model, environment).view
  return view and relations.show(view)
end

---The names of all the views, sorted.
---@param environment string?
---@return string[]
function Project:views(environment)
  local names = tables.list()
  for _, route in ipairs(with_files(self, environment, vlroute.routes).routes) do
    tables.extend(names, tables.map(route.views, relations.show))
  end
  table.sort(names)
  return names
end

---@param published vlroute.PublishedView
---@return table<string, string[]>
local function grants_of(published)
  return published.grants or error(published.grants_error, 0)
end

---A model's views, in order. Each has its `key`, its name as `view`, and the fields of its shape.
---@param model string
---@param environment string?
---@return (vlroute.ViewShape|{key: string, view: string})[]
function Project:published(model, environment)
  return tables.map(self:explain(model, environment).published, function(published)
    return tables.merge(published.shape, { key = published.key, view = relations.show(published.view) })
  end)
end

---The principals by privilege that are asked for on a view, even if its engine has no grants.
---@param view string # its name as `views` gives it; or the name of a model that has just one
---@param environment string?
---@return table<string, string[]>
function Project:grants(view, environment)
  expect("view", view, "string")
  local all, names = self:explain(view, environment).published, {}
  for i, published in ipairs(all) do
    names[i] = relations.show(published.view)
    if #all == 1 or names[i] == view then
      return grants_of(published)
    end
  end
  error(("%s is not one view; its model has %s"):format(view, wording.series(names)), 2)
end

---The messages of what `check` finds: the errors, and apart from them the warnings.
---@param environment string?
---@return string[] errors
---@return string[] warnings
function Project:problems(environment)
  local result = with_files(self, environment, vlroute.check)
  local function message_of(problem)
    return problem.message
  end
  return tables.map(result.errors, message_of), tables.map(result.warnings, message_of)
end

---The SQL that a first apply would run, with what publishing.lua adds.
---@param environment string?
---@return string
function Project:sql(environment)
  return with_files(self, environment, function(options)
    return vlroute.plan(tables.merge(options, { sql = true })).sql
  end)
end

return testing
