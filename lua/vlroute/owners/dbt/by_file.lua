-- Gives a project's models for `routes`: from the cache, as far as their files need not be read again.
-- What any model may depend on, such as a macro, is in the cache's key.
local Node = require("vlroute.formats.node")
local changes = require("vlroute.owners.dbt.changes")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local read_files = require("vlroute.owners.dbt.files")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")
local values = require("vlroute.formats.jinja.values")

---@class vlroute.DbtModels
---@field models vlroute.DeclaredModel[] # in the order of their ids
---@field ids string[] # dbt's, of those models

---@class vlroute.DbtKept: vlroute.DbtModels
---@field survey vlroute.DbtSurvey

---What one reading of the files has found out.
---@class vlroute.DbtReading: vlroute.DbtKept
---@field key string[]
---@field is_worth_keeping boolean
---@field is_tangled boolean # one file had a say in another's model, beyond what changes.lua knows of

local NOTHING = { models = {}, ids = {}, survey = {} }
local STALE_SHARE = 0.05 -- to read fewer of the files each time costs less than to write the cache

---@param node vlroute.Node
---@param parts string[]
local function add_yaml(node, parts)
  for key, child in node:entries() do
    tables.extend(parts, { tostring(key), tostring(child.line), child.type, type(child.value), child.text or "" })
    add_yaml(child, parts)
    parts[#parts + 1] = "\0"
  end
end

---@param importer vlroute.DbtImporter
---@param macros vlroute.DbtMacros
---@return string[]
local function key_of(importer, macros)
  local given = { target = importer.ctx.target, lists = macros.declares_packages, harmless = macros.harmless }
  local shared, parts = Node.of(given, { file = "" }), tables.join(macros.scanned)
  shared:put("vars.yml", importer.variables_file or Node.new("map", shared))
  for name, package in tables.sorted(macros.packages) do
    shared:put(name .. " in " .. package.folder, package.file)
  end
  add_yaml(shared, parts)
  return parts
end

---@param importer vlroute.DbtImporter
---@return table<string, any> # the fields that nearly all models share, and which the cache therefore leaves out
local function usual_fields(importer)
  local project, NONE = importer.project, models.NONE
  return {
    project = project.name,
    dialect = project.dialect,
    naming = importer.naming,
    access = "protected",
    meta = NONE,
    columns = NONE,
    grants = NONE,
  }
end

---@param model vlroute.DeclaredModel
---@param usual table<string, any>
---@return table
local function packed(model, usual)
  local own = {}
  for field, value in pairs(model) do
    if model.unknown or value ~= usual[field] then
      own[field] = value
    end
  end
  return own
end

---@param own table
---@param usual table<string, any>
---@return vlroute.DeclaredModel
local function unpacked(own, usual)
  for field, value in pairs(own.unknown and models.NONE or usual) do
    own[field] = own[field] or value
  end
  return (own.unknown or own.group) and unknown.guard(own) or own
end

---@param made vlroute.DbtModels
---@param kept vlroute.DbtModels
---@param fresh table<string, true> # the paths whose kept models still stand
---@param usual table<string, any>
---@return vlroute.DbtModels
local function joined(made, kept, fresh, usual)
  local all, ids, next_made = {}, {}, 1
  for i = 1, #kept.ids + 1 do
    local id, own = kept.ids[i], kept.models[i]
    while made.ids[next_made] and (not id or made.ids[next_made] < id) do
      all[#all + 1], ids[#ids + 1] = made.models[next_made], made.ids[next_made]
      next_made = next_made + 1
    end
    if own and fresh[own.path] then
      all[#all + 1], ids[#ids + 1] = unpacked(own, usual), id
    end
  end
  return { models = all, ids = ids }
end

---@param ids string[] # sorted
---@return boolean # if so, their order is left to chance
local function has_repeats(ids)
  for i = 2, #ids do
    if ids[i] == ids[i - 1] then
      return true
    end
  end
  return false
end

---@param importer vlroute.DbtImporter
---@param recall fun(key: string[]): vlroute.DbtKept?
---@param report vlroute.Report
---@return vlroute.DbtReading
local function read(importer, recall, report)
  local reading, made, spoilings = {}, { models = {}, ids = {} }, values.count_spoilings()
  local kept, fresh, used_macros
  local nodes = read_files(importer, report, function(files, contents, macros)
    reading.key, used_macros = key_of(importer, macros), macros
    kept = recall(reading.key) or NOTHING
    fresh, reading.survey = changes.find(files, contents, macros:settings(macros.root), kept.survey)
    local stale = tables.filter(files, function(file)
      return not fresh[file.path]
    end)
    reading.is_worth_keeping = #stale > STALE_SHARE * #files
    return stale
  end)
  for _, node in ipairs(nodes) do
    local model = report:attempt(importer.declare, importer, node, report)
    made.models[#made.models + 1], made.ids[#made.ids + 1] = model, model and node.unique_id
  end
  local all = joined(made, kept, fresh, usual_fields(importer))
  reading.is_tangled = used_macros.has_runaway or values.count_spoilings() > spoilings or has_repeats(all.ids)
  return tables.merge(reading, all)
end

---@param importer vlroute.DbtImporter
---@param shelf vlroute.Shelf
---@param report vlroute.Report
---@return vlroute.DeclaredModel[]
return function(importer, shelf, report)
  local own, is_recalled = problems.report(), false
  local reading, _, raised = problems.try(read, importer, function(key)
    local kept = shelf.get(key)
    is_recalled = kept ~= nil
    return kept
  end, own)
  local is_sound = not (raised or own.errors[1] or own.warnings[1]) and not reading.is_tangled
  if is_recalled and not is_sound then -- so that it is told in just the words of a run without the cache
    return read(importer, function() end, report).models
  end
  report:add_all(tables.join(own.errors, own.warnings, raised or {}))
  if is_sound and reading.is_worth_keeping then
    local usual = usual_fields(importer)
    local all = tables.map(reading.models, function(model)
      return packed(model, usual)
    end)
    shelf.put(reading.key, { models = all, ids = reading.ids, survey = reading.survey })
  end
  return raised and {} or reading.models
end
