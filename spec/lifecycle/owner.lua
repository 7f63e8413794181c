-- SQLMesh as several teams run it on one state: it changes that state and its tables, and knows nothing of vlroute.
-- A model's name starts with its project's. It passes on its parent's columns, and may have some of its own.
local Mesh = require("spec.support.sqlmesh")
local checksums = require("vlroute.native.codes")
local tables = require("vlroute.base.tables")

local Owner = {}
Owner.__index = Owner

local TTL, BESIDE_TABLE = 3 * 86400, { table = true }

-- Parents first.
local MODELS = {
  { name = "a_base" },
  { name = "a_middle", parent = "a_base" },
  { name = "a_extra", is_optional = true },
  { name = "b_base" },
  { name = "b_passing", parent = "a_base" },
  { name = "b_extra", parent = "a_middle", is_optional = true },
  { name = "c_far", parent = "b_passing" },
  { name = "c_extra", parent = "b_base", is_optional = true },
}

function Owner.project(model)
  return model:sub(1, 1)
end

local function full_name(model, environment)
  local schema = environment and environment ~= "prod" and "s__" .. environment or "s"
  return ("%s_store.%s.%s"):format(Owner.project(model), schema, model)
end

-- `setup` has the `projects`, `names_gateways` if the models say which gateway builds them, and `is_forward_only`
-- if prod's tables are altered in place, so that development environments read previews.
function Owner.new(box, warehouse, setup)
  local known = tables.set(setup.projects)
  return setmetatable({
    box = box,
    warehouse = warehouse,
    mesh = Mesh.new(),
    setup = setup,
    environments = {},
    models = tables.filter(MODELS, function(model)
      return known[Owner.project(model.name)]
    end),
  }, Owner)
end

-- The models' files as they are at first, by name.
function Owner:first_files()
  local files = {}
  for _, model in ipairs(self.models) do
    files[model.name] = { query = 1, has_column = true }
  end
  return files
end

-- What the files come to, by name. A change gives a new version to the model and to all that are downstream.
function Owner:compile(files)
  local compiled = {}
  for _, model in ipairs(self.models) do
    local name, file, parent = model.name, files[model.name], compiled[model.parent] or { columns = { "id" } }
    if file then
      local own = file.columns or { file.has_column and "of_" .. name or nil }
      local text = ("%s %s %s"):format(file.query, table.concat(own, " "), parent.version)
      compiled[name] = {
        version = tostring(checksums.crc32(text)),
        parent = model.parent,
        description = file.description,
        columns = tables.join(parent.columns, own),
      }
    end
  end
  return compiled
end

function Owner:table_of(environment, model, version)
  if self.setup.is_forward_only then
    version = environment == "prod" and "1" or "9" .. version .. "__dev"
  end
  return ("%s_store.sqlmesh__s.s__%s__%s"):format(Owner.project(model), model, version)
end

-- The environment, unless it has expired or been removed.
function Owner:live(name, now)
  local environment = self.environments[name]
  return environment and (name == "prod" or environment.expires_at > now) and environment or nil
end

function Owner:record(name)
  local environment, entries = self.environments[name], {}
  for model, compiled in tables.sorted(environment.models) do
    entries[#entries + 1] = {
      full_name(model),
      version = compiled.version,
      model_gateway = self.setup.names_gateways and Owner.project(model) or nil,
      forward_only = self.setup.is_forward_only,
      reads = { compiled.parent and full_name(compiled.parent) },
      hidden = not environment.promoted[model],
      node = { project = Owner.project(model), description = compiled.description },
    }
  end
  self.mesh:plan(name, entries, {
    finalized_ts = environment.finalized_at and environment.finalized_at * 1000 or false,
    expiration_ts = name ~= "prod" and environment.expires_at * 1000,
  })
  for _, entry in ipairs(self.setup.is_forward_only and self.mesh.environments[name].snapshots or {}) do
    entry.version = "1"
  end
  self.mesh:export(self.box)
end

-- `sqlmesh plan`. One that fails has recorded the environment, and has moved only some of its views.
function Owner:plan(name, files, now, fails)
  local models, promoted, earlier = self:compile(files), {}, self:live(name, now)
  for model, compiled in pairs(models) do
    local is_changed = name == "prod" or not tables.equal(compiled, self.environments.prod.models[model], BESIDE_TABLE)
    promoted[model] = is_changed or earlier and earlier.promoted[model] or nil
    compiled.table = self:table_of(name, model, compiled.version)
  end
  for _, model in ipairs(self.models) do
    local view, compiled = full_name(model.name, name), models[model.name]
    if not fails or math.random(2) == 1 then
      self.warehouse.objects[view] = nil
      if promoted[model.name] then
        self.warehouse:put(compiled.table, compiled.columns)
        self.warehouse:put(view, compiled.columns, compiled.table)
      end
    end
  end
  self.environments[name] =
    { files = files, models = models, promoted = promoted, expires_at = now + TTL, finalized_at = not fails and now }
  self:record(name)
end

-- `sqlmesh invalidate`
function Owner:invalidate(name, now)
  if self:live(name, now) then
    self.environments[name].expires_at = now
    self:record(name)
  end
end

-- `sqlmesh janitor`: it removes the expired environments, and the tables that none of the others has.
function Owner:janitor(now)
  local needed, objects = {}, self.warehouse.objects
  for name, environment in tables.sorted(self.environments) do
    local is_live = self:live(name, now)
    for _, model in ipairs(self.models) do
      local view = full_name(model.name, name)
      if is_live then
        needed[(environment.models[model.name] or {}).table or ""] = true
        needed[(objects[view] or {}).reads or ""] = true
      else
        objects[view] = nil
      end
    end
    if not is_live then
      self.environments[name], self.mesh.environments[name] = nil, nil
    end
  end
  for name in pairs(objects) do
    if name:find(".sqlmesh__", 1, true) and not needed[name] then
      objects[name] = nil
    end
  end
  self.mesh:export(self.box)
end

return Owner
