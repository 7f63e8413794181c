-- Gives a project's models for `routes`: from the cache, and for the rest from a few files at a time.
-- What any model may depend on, such as a macro, is in the cache's key.
local Node = require("vlroute.formats.node")
local changes = require("vlroute.owners.dbt.changes")
local collector = require("vlroute.base.collector")
local files = require("vlroute.owners.dbt.files")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")
local values = require("vlroute.formats.jinja.values")

---@class vlroute.DbtModels
---@field models vlroute.DeclaredModel[] # in the order of their ids
---@field ids string[] # dbt's, of those models

---@class vlroute.DbtKept: vlroute.DbtModels
---@field survey vlroute.DbtSurvey

local NOTHING = { models = {}, ids = {}, survey = {} }
local FILES_AT_ONCE = 200 -- so that all that they leave behind is soon collected
local MANY_FILES = 2000 -- fewer leave too little for that to matter
local KIB_PER_ROUTE = 5 -- what routing a model from the cache allocates, nearly all of which stays in use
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
---@return table # a metatable with the fields that nearly all models share, which so stay out of the cache
local function usual_of(importer)
  local project, NONE = importer.project, models.NONE
  local fields = { project = project.name, dialect = project.dialect, naming = importer.naming, access = "protected" }
  return { __index = tables.merge(fields, { meta = NONE, columns = NONE, grants = NONE }) }
end

---@param model vlroute.DeclaredModel
---@return boolean # it will be guarded or copied, and so must have all its fields itself
local function is_unusual(model)
  return (model.unknown or model.group or model.aliases) ~= nil
end

---@param model vlroute.DeclaredModel
---@param usual table
---@return vlroute.DeclaredModel
local function slim(model, usual)
  if is_unusual(model) then
    return model
  end
  for field, value in pairs(usual.__index) do
    if model[field] == value then
      model[field] = nil
    end
  end
  return setmetatable(model, usual)
end

---@param groups vlroute.DbtFile[][]
---@return vlroute.DbtFile[][] # the small ones joined
local function in_turns(groups)
  local turns = {}
  for _, group in ipairs(groups) do
    local last = turns[#turns]
    if last and #last < FILES_AT_ONCE then
      tables.extend(last, group)
    else
      turns[#turns + 1] = group
    end
  end
  return turns
end

---@param importer vlroute.DbtImporter
---@param root vlroute.DbtFolder
---@param groups vlroute.DbtFile[][]
---@param usual table
---@return table<string, vlroute.DeclaredModel>? # by id; nil after any problem, or if the files' order may have a say
local function read_groups(importer, root, groups, usual)
  local by_id, report, spoilings = {}, problems.report(), values.count_spoilings()
  for _, turn in ipairs(in_turns(groups)) do
    for _, node in ipairs(report:attempt(files.nodes, importer, root, turn, report) or models.NONE) do
      local model = report:attempt(importer.declare, importer, node, report)
      if by_id[node.unique_id] then
        return nil
      end
      by_id[node.unique_id] = model and slim(model, usual)
    end
    if report.errors[1] or report.warnings[1] or root.macros.has_runaway or values.count_spoilings() > spoilings then
      return nil
    end
  end
  return by_id
end

---@param made table<string, vlroute.DeclaredModel> # by id
---@param kept vlroute.DbtKept
---@param stands fun(path: string): boolean # whether a file's kept models do
---@param usual table
---@return vlroute.DbtModels? # nil if two have one id
local function joined(made, kept, stands, usual)
  local all, ids, made_ids, at = {}, {}, tables.keys(made), 1
  for i = 1, #kept.ids + 1 do
    local id, model = kept.ids[i], kept.models[i]
    while made_ids[at] and (not id or made_ids[at] < id) do
      all[#all + 1], ids[#ids + 1], at = made[made_ids[at]], made_ids[at], at + 1
    end
    if model and stands(model.path) then
      if made[id] then
        return nil
      end
      all[#all + 1], ids[#ids + 1] = is_unusual(model) and unknown.guard(model) or setmetatable(model, usual), id
    end
  end
  return { models = all, ids = ids }
end

---@param importer vlroute.DbtImporter
---@param shelf vlroute.Shelf?
---@param report vlroute.Report # is told only of what concerns the whole project
---@return vlroute.DeclaredModel[]? # nil unless all went well: to read all files at once then tells what is wrong
return function(importer, shelf, report)
  local root <close> = files.open(importer, report)
  local key, usual = key_of(importer, root.macros), usual_of(importer)
  local kept = shelf and shelf.get(key) or NOTHING
  local survey = changes.survey(root.holding, root.contents, root.package.scope, kept.survey)
  local groups, is_stale, count = changes.groups(root.holding, survey, kept.survey), {}, 0
  for _, group in ipairs(groups) do
    for _, file in ipairs(group) do
      is_stale[file.path], count = true, count + 1
    end
  end
  if count <= MANY_FILES then
    collector.postpone(KIB_PER_ROUTE * #root.holding)
  end
  local _ <close> = count > MANY_FILES and collector.hasten()
  local made = read_groups(importer, root, groups, usual)
  local all = made and joined(made, kept, function(path)
    return survey[path] and not is_stale[path]
  end, usual)
  if all and shelf and count > STALE_SHARE * #root.holding then
    shelf.put(key, { models = all.models, ids = all.ids, survey = survey })
  end
  return all and all.models
end
