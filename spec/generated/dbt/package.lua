-- Generates the nodes of one dbt package, which may be the root project: their files, properties and folders' config.
local settings = require("spec.generated.dbt.settings")
local tables = require("vlroute.base.tables")
local words = require("spec.generated.dbt.words")
local written = require("spec.generated.dbt.written")

local Package = {}
Package.__index = Package

local PATHS = {
  model = { { "transform" }, { "models", "more/sql" }, { "./models/" }, { "src/dbt models" } },
  seed = { { "data" }, { "seeds", "data/csv" } },
  snapshot = { { "history" }, { "snapshots/" } },
  macro = { { "lib" }, { "macros", "lib/jinja" } },
}
local SNAPSHOT = { strategy = "check", unique_key = "id", check_cols = "all" }

-- `project` is shared by its packages. It has the `files`, the `targets` that a node may refer to, the variables that
-- hold such `relations`, the `folders` in use, a `count` of nodes, and `hides`, if folders may be disabled or private.
function Package.new(random, project, name, folder)
  local self = { random = random, project = project, name = name, folder = folder, properties = {}, fqns = {} }
  self.config = { name = name, version = random:maybe(50, { "1.0.0" }), ["config-version"] = random:maybe(50, { 2 }) }
  for kind, choices in tables.sorted(PATHS) do
    self.config[kind .. "-paths"] = random:maybe(20, choices)
  end
  return setmetatable(self, Package)
end

-- A folder for files of a `kind`: "model", "seed", "snapshot" or "macro".
function Package:path(kind)
  local path = self.random:pick(self.config[kind .. "-paths"] or { kind .. "s" })
  return self.folder .. path:gsub("^%./", ""):gsub("/$", "") .. "/"
end

function Package:write(path, text)
  self.project.files[path] = self.random:chance(8) and text:gsub("\n", "\r\n") or text
end

function Package:describe(folder, section, entry)
  local path = folder .. self.random:pick({ "schema.yml", "_properties.yaml" })
  self.properties[path] = self.properties[path] or { version = self.random:maybe(60, { 2 }) }
  tables.add_to(self.properties[path], section, entry)
end

-- A node that others may refer to is never disabled or private.
function Package:node(kind)
  local random, project = self.random, self.project
  project.count = project.count + 1
  local stem = random:pick(kind == "snapshot" and { "snap", "Orders_History", "stg_crm__log" } or words.STEMS)
  local node =
    { type = kind, name = stem .. project.count, suffix = "_" .. project.count, may_hide = random:chance(45) }
  local folder = random:maybe(50, project.folders) or random:pick(words.FOLDERS)
  project.folders[#project.folders + 1] = folder
  node.folder, node.fqn = self:path(kind) .. folder, { self.name }
  for part in folder:gmatch("[^/]+") do
    node.fqn[#node.fqn + 1] = part
  end
  return node
end

function Package:settings(language, node)
  local config = settings.generate(self.random, language, node)
  if self.project.hides and not node.may_hide then
    config.enabled, config.access = true, node.type == "model" and "protected" or nil
  end
  return config
end

function Package:finish(node, ...)
  tables.extend(node.fqn, { ... })
  self.fqns[#self.fqns + 1] = node
  if not node.may_hide then
    local call = self.random:chance(25) and "ref('" .. self.name .. "', '%s')" or "ref('%s')"
    table.insert(self.project.targets, call:format(node.name))
  end
end

local READS = {
  "select * from {{ @ }}",
  "select * from {{ @ }}",
  "-- from {{ @ }}",
  "{# from {{ @ }} #}",
  "{% raw %}-- {{ @ }}{% endraw %}",
  "{% if is_incremental() %} join {{ @ }} {% endif %}",
  "{% if execute %} join {{ @ }} {% endif %}",
  "{% if target.name == 'prod' %} join {{ @ }} {% endif %}",
  "{% set from_here = @ %} select * from {{ from_here }}",
  "{% for one in [@] %} select * from {{ one }} {% endfor %}",
  "select * from {{ @.identifier }}",
  "select {{ dbt.date_trunc('day', 'at') }} from {{ builtins.@ }}",
  "{% for column in adapter.get_columns_in_relation(@) %}{{ column.name }},{% endfor %}",
  '{{ config(post_hook="select 1 from {{ @ }}") }}',
}

function Package:query()
  local random, lines = self.random, { "select 1 as id" }
  for _ = 1, self.project.targets[1] and random:number(3) - 1 or 0 do
    local target = random:pick(self.project.targets)
    local form = target:find("^ref%('[^']*'%)") and random:maybe(10, { "{{ " .. target:gsub("^ref", "read") .. " }}" })
    if random:chance(8) then
      local variable = "from_" .. #tables.keys(self.project.relations)
      self.project.relations[variable], form = "{{ " .. target .. " }}", ("join {{ var('%s') }}"):format(variable)
    end
    lines[#lines + 1] = form or random:pick(READS):gsub("@", target)
  end
  return table.concat(lines, "\n") .. "\n"
end

function Package:config_call(config)
  local random = self.random
  local arguments, map = written.arguments(random, config), written.literal(random, config)
  return next(config) == nil and ""
    or random:pick({
      ("{{ config(%s) }}\n"):format(arguments),
      ("{{\n  config(\n    %s,\n  )\n}}\n"):format(arguments),
      ("{{- config(%s) -}}\n"):format(map),
      ("{%% do config(%s) %%}\n"):format(arguments),
      ("{%% set chosen = %s %%}\n{{ config(**chosen) }}\n"):format(map),
    })
end

function Package:sql(node)
  local random = self.random
  local first = random:maybe(25, {
    "{{ configured('gold') }}\n",
    "{{ tagged('one', 'pii', schema='Marked') }}\n",
    "{{ config(meta={'layer': 'first', 'limits': {'days': 1} }, tags='early') }}\n",
    "{{ configured(var('area'), kind='view') }}\n",
    "{{ config(**settings_for('silver')) }}\n",
    "{{ config(schema=tidy(' My Schema')) }}\n",
    "{{ config(tags=[this.name, model.name]) }}\n",
    "{{ config(schema=this.schema ~ '_own') }}\n",
    "{# {{ config(schema='in_a_comment') }} #}\n",
    "-- {{ config(schema='in_sql_comment') }}\n",
    ("{%% if %s %%}%s{%% endif %%}\n"):format(
      random:pick(words.CONDITIONS),
      self:config_call(settings.generate(random, "jinja", node))
    ),
  })
  local is_configured = self.project.hides and not node.may_hide or random:chance(60)
  return (first or "") .. (is_configured and self:config_call(self:settings("jinja", node)) or "") .. self:query()
end

function Package:python(node)
  local random, config = self.random, self:settings("python", node)
  local lines = { '"""Not dbt.ref("this")."""\nimport os\n\n\ndef model(dbt, session):' }
  lines[#lines + 1] = next(config) and ("dbt.config(%s)"):format(written.arguments(random, config)) or nil
  lines[#lines + 1] = random:maybe(
    30,
    { "# dbt.config(schema='in_a_comment')", "dbt.config(tags=['second'])", "size = dbt.config.get('size', 1)" }
  )
  local target = self.project.targets[1] and random:pick(self.project.targets)
  lines[#lines + 1] = target
    and random:pick({ "rows = dbt.%s", "rows = dbt.%s.limit(1)", "rows = [len(dbt.%s)]" }):format(target)
  return table.concat(lines, "\n    ") .. "\n    return rows\n"
end

-- A node's entry in a property file.
function Package:entry(node)
  local random = self.random
  local entry = { name = node.name, config = self:settings("yaml", node) }
  entry.columns = random:maybe(node.may_hide and 0 or 20, { { { name = "id", data_tests = { "unique" } } } })
  if node.type == "model" and not entry.config.access then
    entry.access = random:maybe(12, { "public", "protected" })
  end
  if not entry.config.meta then
    entry.meta = random:maybe(10, { { layer = "Bronze" } })
  end
  return entry
end

function Package:model()
  local node, language = self:node("model"), self.random:chance(18) and "python" or "sql"
  self:write(node.folder .. node.name .. (language == "sql" and ".sql" or ".py"), self[language](self, node))
  if self.random:chance(45) then
    self:describe(self.random:chance(70) and node.folder or self:path("model"), "models", self:entry(node))
  end
  self:finish(node, node.name)
end

-- Two files of one name, of which each target enables one.
function Package:twins()
  local random, node = self.random, self:node("model")
  local condition = random:pick(words.CONDITIONS)
  for folder, enabled in tables.sorted({ [""] = condition, ["twin/"] = "not (" .. condition .. ")" }) do
    local config = tables.merge(self:settings("jinja", node), { enabled = written.code(enabled) })
    self:write(node.folder .. folder .. node.name .. ".sql", self:config_call(config) .. self:query())
  end
  self:finish(node, node.name)
end

-- A model in the place of an installed package's, which keeps a table of its own.
function Package:replace(original)
  local node = tables.merge(self:node("model"), { name = original.name })
  local config = tables.merge(self:settings("jinja", node), { enabled = true, alias = "own" .. node.suffix })
  config.access = "protected"
  self:write(node.folder .. node.name .. ".sql", self:config_call(config))
end

function Package:versioned_model()
  local random, node = self.random, self:node("model")
  local suffix, numbers =
    node.suffix, random:pick({ { 1, 2 }, { 2, 10, 9 }, { 1 }, { "1.5", 2 }, { 1.5, "1.10" }, { "a", "b" }, { 0, 1 } })
  node.suffix = nil -- its versions may not share an alias
  local entry = tables.merge(self:entry(node), { versions = {}, latest_version = random:maybe(50, numbers) })
  for i, number in ipairs(numbers) do
    local version, own = { v = number }, tables.merge(node, { suffix = suffix .. "_" .. i })
    version.config = random:chance(50) and self:settings("yaml", own) or nil
    version.defined_in = random:maybe(20, { node.name .. "_old" .. i })
    local is_bare = number == entry.latest_version and random:chance(50)
    local file = version.defined_in or is_bare and node.name or node.name .. "_v" .. number
    self:write(node.folder .. file .. ".sql", self:sql(own))
    entry.versions[i] = version
  end
  if self.project.is_recent then
    local alias = settings.name(random, "yaml", suffix .. "_now")
    entry.config.latest_version_pointer = random:maybe(
      60,
      { { enabled = true }, { enabled = true, alias = alias }, { alias = alias }, { enabled = false } }
    )
  end
  self:describe(node.folder, "models", entry)
  self:finish(node, node.name, "v" .. random:pick(numbers))
  if not node.may_hide then
    local call = random:pick({ "ref('%s', v=%s)", "ref('%s', version=%s)" })
    table.insert(
      self.project.targets,
      call:format(node.name, written.literal(random, random:pick(numbers)):gsub('"', "'"))
    )
  end
end

function Package:seed()
  local node = self:node("seed")
  self:write(node.folder .. node.name .. ".csv", "id\n1\n")
  if self.project.hides or self.random:chance(50) then
    self:describe(node.folder, "seeds", self:entry(node))
  end
  self:finish(node, node.name)
end

function Package:snapshot()
  local random, node = self.random, self:node("snapshot")
  local entry = self:entry(node)
  if self.project.targets[1] and random:chance(50) then
    entry.relation, entry.config = random:pick(self.project.targets), tables.merge(entry.config, SNAPSHOT)
    self:describe(node.folder, "snapshots", entry)
    return self:finish(node, node.name)
  end
  local file = random:pick({ node.name, "all" })
  local path, call =
    node.folder .. file .. ".sql", self:config_call(tables.merge(self:settings("jinja", node), SNAPSHOT))
  local block = ("{%% snapshot %s %%}\n%s%s{%% endsnapshot %%}\n"):format(node.name, call, self:query())
  self:write(path, (self.project.files[path] or ""):gsub("\r", "") .. block)
  if random:chance(30) then
    self:describe(node.folder, "snapshots", entry)
  end
  self:finish(node, file, node.name)
end

function Package:source()
  local random, name = self.random, self.name .. "_In"
  local function maybe(suffix)
    return random:chance(40) and settings.name(random, "yaml", suffix) or nil
  end
  local listed = { { name = "Events", identifier = maybe("_in") } }
  self:describe(
    self:path("model"),
    "sources",
    { name = name, database = maybe(""), schema = maybe(""), tables = listed }
  )
  table.insert(self.project.targets, ("source('%s', 'Events')"):format(name))
end

-- Adds config to dbt_project.yml along the path of one of the nodes of `owner`, which may be another package.
function Package:configure(owner)
  local random = self.random
  local node = random:pick(owner.fqns)
  local depth, section = random:number(#node.fqn + 1) - 1, node.type .. "s"
  local level = self.config
  for _, key in ipairs({ section, table.unpack(node.fqn, 1, depth) }) do
    level[key] = type(level[key]) == "table" and level[key] or {}
    level = level[key]
  end
  local may_hide = self.project.hides and owner == self and depth > 0
  local subject = { type = node.type, may_hide = may_hide, suffix = depth == #node.fqn and node.suffix or nil }
  for key, value in tables.sorted(settings.generate(random, "yaml", subject)) do
    if level[key] == nil and level["+" .. key] == nil then
      level[(random:maybe(25, { "", "", "", "+ " }) or "+") .. key] = value
    end
  end
end

function Package:add_nodes(count)
  if self.random:chance(40) then
    self:source()
  end
  for _ = 1, count do
    self[self.random:pick({
      "model",
      "model",
      "model",
      "model",
      "model",
      "twins",
      "versioned_model",
      "seed",
      "snapshot",
    })](self)
  end
  for _ = 1, self.random:number(count + 2) do
    self:configure(self)
  end
end

function Package:write_yaml()
  for path, properties in tables.sorted(self.properties) do
    self:write(path, written.yaml(self.random, properties))
  end
  self:write(self.folder .. "dbt_project.yml", written.yaml(self.random, self.config))
end

return Package
