-- Looks at a project, and writes its first vlroute.yaml.
local Projects = require("vlroute.api.projects")
local fs = require("vlroute.base.fs")
local json_schema = require("vlroute.config.json_schema")
local misplaced = require("vlroute.cli.scaffold.misplaced")
local problems = require("vlroute.base.problems")
local python = require("vlroute.formats.python")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")
local text = require("vlroute.cli.scaffold.text")

---@class vlroute.Scaffold
---@field project string # its folder
---@field file string
---@field schema string? # the JSON Schema that was written beside it
---@field owner vlroute.OwnerName
---@field dbt_options string[]? # with which dbt builds what prod publishes
---@field gaps string[] # settings that the user must fill in
---@field misplaced string[] # settings that the user must move out of SQLMesh's config

---The targets of a dbt project, as gateways.
---@class vlroute.ScaffoldProfile
---@field names string[]
---@field default string?

local SCHEMA_FILE = "vlroute.schema.json"
local SCHEMA_LINE = ("# yaml-language-server: $schema=%s\n"):format(SCHEMA_FILE)
local SQLMESH_HEAD = "# vlroute's settings. They are merged over SQLMesh's config; SQLMesh ignores this file.\n\n"
local NO_PROFILE =
  "# No profiles.yml with this project's profile was found: set DBT_PROFILES_DIR, and name a target here.\n"

---@param project vlroute.Project
---@return string[]
local function gateway_names(project)
  local defined = project.settings:get("gateways")
  local default = project.settings:plain("default_gateway")
  if defined and defined.keys[1] then
    return defined.keys
  end
  return { project.settings:get("default_connection") and "" or default ~= "" and default or nil }
end

---@param project vlroute.Project
---@return string
---@return string[]? gaps
local function gateways_text(project)
  local names = gateway_names(project)
  if not names[1] then
    return text.GATEWAYS .. text.UNKNOWN_GATEWAYS, { "gateways" }
  end
  return text.GATEWAYS .. "gateways:\n" .. table.concat(tables.map(names, text.gateway))
end

---Released SQLMesh refuses a config.yaml with these keys, so it cannot be what runs the project.
---@param project vlroute.Project
---@return boolean
local function has_own_keys(project)
  local routed = tables.filter(gateway_names(project), function(name)
    return project.settings:get("gateways", name, "virtual_layer_catalog")
  end)
  return routed[1] ~= nil or project.gateway ~= nil
end

---It connects to no server: a project whose state may be on one is taken to be SQLMesh's.
---@param config vlroute.Config
---@param options vlroute.Options
---@return boolean
local function may_have_state(config, options)
  local places = require("vlroute.owners.sqlmesh.places")
  for _, place in ipairs(places.of(config.projects[1], config, options)) do
    if place.export or place.is_apart or assert(place.gateway).type ~= "duckdb" then
      return true
    end
    local state, fault = problems.try(places.open, place, config)
    if state or fault then
      return true
    end
  end
  return false
end

---@param options vlroute.Options
---@return boolean
local function can_build_all(options)
  local report = problems.report()
  local loaded = report:attempt(function()
    return Projects.read(options, report):route()
  end) or {}
  local blocked = tables.filter(loaded, function(model)
    return model.obstacle
  end)
  return not blocked[1] and not report.errors[1]
end

---@param options vlroute.Options
---@param is_sample boolean? # the config only stands for the real one
---@return vlroute.OwnerName
---@return string yaml
---@return string[]? gaps
local function for_sqlmesh(options, is_sample)
  local config = Projects.read_config(options)
  local project = config.projects[1]
  local is_own = not is_sample
    and project.owner.is_vlroute
    and (has_own_keys(project) or not may_have_state(config, options))
    and can_build_all(options)
  local gateways, gaps = gateways_text(project)
  return is_own and "vlroute" or "sqlmesh", SQLMESH_HEAD .. gateways, gaps
end

---@param file string # config.py
---@param profile vlroute.ScaffoldProfile?
---@return vlroute.OwnerName
---@return string yaml
---@return string[] gaps
local function for_python(file, profile)
  local restated, gaps = require("vlroute.cli.scaffold.python")(fs.read(file), profile)
  local head = "# vlroute's settings. It never runs Python, so what it needs of config.py is copied here.\n"
  return "sqlmesh", head .. "# Check the copy, and keep it in step.\n\n" .. restated:gsub("^\n", ""), gaps
end

---@param path string
---@param options vlroute.Options
---@return vlroute.OwnerName
---@return string yaml
---@return string[]? gaps
local function for_dbt(path, options)
  local project = Projects.read_config(options).projects[1]
  local python_file, gateways, gaps = sources.find(path, "config.py"), gateways_text(project)
  if python_file and python.code(fs.read(python_file)):find("%f[%w_]sqlmesh_config%s*%(") then
    local default = project.dbt and project.dbt.default_target
    return for_python(python_file, { names = gateway_names(project), default = default })
  end
  gateways = gaps and NO_PROFILE .. gateways or gateways
  if sources.find(path, "sqlmesh.yaml", "sqlmesh.yml") then
    return "sqlmesh", SQLMESH_HEAD .. gateways, gaps
  end
  local head = "# vlroute's settings. Each target of dbt's profile is a gateway; dbt ignores this file.\n\n"
  return "dbt", head .. gateways, gaps
end

---@param path string
---@param options vlroute.Options # for prod
---@return string[]
local function dbt_options(path, options)
  local dbt = assert(Projects.read_config(options).projects[1].dbt)
  local words = dbt.target and dbt.targets[2] and { "--target", dbt.target.name } or {}
  if fs.canonical(path) ~= fs.canonical(".") then
    tables.extend(words, { "--project-dir", path })
    if not options.env.DBT_PROFILES_DIR and sources.find(path, "profiles.yml") then
      tables.extend(words, { "--profiles-dir", path })
    end
  end
  return tables.list(words)
end

---@param path string
---@param options vlroute.Options
---@return vlroute.OwnerName
---@return string yaml
---@return string[]? gaps
local function draft(path, options)
  local existing, python_file = sources.own_file(path), sources.find(path, "config.py")
  if existing then
    problems.raise({
      origin = { file = existing },
      message = "this file exists already, and `vlroute init` overwrites nothing",
      help = "edit it, or remove it first",
    })
  elseif sources.find(path, "dbt_project.yml") then
    return for_dbt(path, options)
  elseif options.config or sources.sqlmesh_file(path) then
    return for_sqlmesh(options)
  end
  local sample = sources.sample_file(path)
  if sample then
    return for_sqlmesh(tables.merge(options, { config = sample }), true)
  elseif not python_file then
    problems.raise({
      origin = { file = path },
      message = "no project is here: there is no config.yaml, config.py or dbt_project.yml",
      help = "run it in the folder of a SQLMesh or dbt project, or name that folder with -p",
    })
  end
  return for_python(assert(python_file))
end

---Writes nothing unless it can for every project.
---@param options vlroute.Options
---@return {files: vlroute.Scaffold[]}
return function(options)
  local files, texts = {}, {}
  for i, path in ipairs(options.projects) do
    local alone = { projects = { path }, config = i == 1 and options.config or false, on_warning = false }
    local owner, yaml, gaps = draft(path, tables.merge(options, alone))
    files[i] = { project = path, file = fs.join(path, "vlroute.yaml"), owner = owner, gaps = tables.list(gaps) }
    files[i].dbt_options = owner == "dbt" and dbt_options(path, tables.merge(options, alone)) or nil
    local sqlmesh_file = alone.config or sources.sqlmesh_file(path)
    files[i].misplaced = tables.list(misplaced(owner ~= "dbt" and sqlmesh_file or nil, options))
    texts[i] = SCHEMA_LINE .. yaml .. "\n" .. text.TABLES[owner]
  end
  for i, file in ipairs(files) do
    fs.write(file.file, texts[i])
    if not fs.is_file(fs.join(file.project, SCHEMA_FILE)) then
      file.schema = fs.join(file.project, SCHEMA_FILE)
      fs.write(file.schema, json_schema())
    end
  end
  return { files = files }
end
