-- Chooses the trials of `doctor --write`. A trial does in a scratch schema what an apply does in one catalog:
-- there is one for each catalog in which a gateway builds, and one for each pair of catalogs that its views join.
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local health = require("vlroute.applying.health")
local models = require("vlroute.model.models")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")

---@class vlroute.Trial
---@field makes "table"|"view"
---@field schema vlroute.Container # its scratch schema
---@field object vlroute.Object # the table or view that it makes there
---@field is_for_development boolean? # its catalog is an environment's own, by a catalog suffix
---@field real_schemas table<string, vlroute.Object> # an object in each that an apply would write
---@field builder vlroute.Trial? # makes the table that its view reads, if vlroute builds the tables
---@field owners_tables table<string, vlroute.Object> # by id: what its views read, if another tool does
---@field principals table<string, true> # those to whom an apply would grant

---@class vlroute.TrialChoice
---@field trials vlroute.Trial[] # each after its builder
---@field private config vlroute.Config
---@field private environment string
---@field private prefix string # of this run's schemas, which no other run has
---@field private by_key table<string, vlroute.Trial>
local Choice = {}
Choice.__index = Choice

Choice.PREFIX = "vlroute_doctor_"

---@param config vlroute.Config
---@param environment string
---@return vlroute.TrialChoice
function Choice.new(config, environment)
  local prefix = Choice.PREFIX .. resolver.hash(system.random_bytes()):sub(1, 10)
  return setmetatable({ trials = {}, config = config, environment = environment, prefix = prefix, by_key = {} }, Choice)
end

---@param object vlroute.Object
---@return string
local function place_of(object)
  return table.concat({ object.gateway, object.site, object.catalog or "" }, "\0")
end

---@param makes "table"|"view"
---@param object vlroute.Object # one that an apply would make
---@param reads string # tells the places of views' tables apart
---@return vlroute.Trial
function Choice:trial_for(makes, object, reads)
  local key = table.concat({ makes, place_of(object), reads }, "\0")
  if not self.by_key[key] then
    local engine = assert(engines.reach(self.config, object))
    local schema = dialects.fold(engine.dialect, ("%s_%d"):format(self.prefix, #self.trials + 1))
    local relation = { catalog = object.catalog, schema = schema, name = dialects.fold(engine.dialect, "trial") }
    self.by_key[key] = {
      makes = makes,
      schema = engines.container(engine, object, schema),
      object = engines.object(engine, relation, object.site),
      real_schemas = {},
      owners_tables = {},
      principals = {},
    }
    table.insert(self.trials, self.by_key[key])
  end
  self.by_key[key].real_schemas[object.schema or ""] = object.schema and object
  return self.by_key[key]
end

---@param snapshot vlroute.Snapshot
function Choice:add_model(snapshot)
  local builder = models.has_own_table(snapshot) and self:trial_for("table", snapshot.table, "") or nil
  for _, view in ipairs(snapshot.views) do
    if view.content then -- or the name is its owner's own
      local source = health.source(snapshot, view)
      local trial = self:trial_for("view", view, builder and builder.schema.id or place_of(source))
      local suffix = "__" .. self.environment
      trial.is_for_development = view.catalog ~= snapshot.route and (view.catalog or ""):lower():sub(-#suffix) == suffix
      trial.builder, trial.owners_tables[source.id] = builder, not builder and source or nil
      for _, grant in ipairs(view.grants or {}) do
        trial.principals[grant.principal] = true
      end
    end
  end
end

---Where there are no models yet, a gateway's own settings tell where they would go.
---@param gateway vlroute.Gateway
function Choice:add_gateway(gateway)
  local engine, project = engines.of(gateway), self.config.projects[1]
  ---@param setting vlroute.Setting?
  ---@param beside vlroute.Object?
  local function place(setting, beside)
    local catalog = setting and dialects.fold(dialects.get(project.dialect), setting.value)
    return engines.object(engine, { catalog = catalog }, engine:site(catalog, beside))
  end
  local physical = place(gateway.catalog)
  local builder = project.owner.is_vlroute and self:trial_for("table", physical, "") or nil
  if builder or gateway.route then
    self:trial_for("view", place(gateway.route or gateway.catalog, physical), "").builder = builder
  end
end

return Choice
