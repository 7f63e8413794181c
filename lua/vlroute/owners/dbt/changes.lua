-- Tells which of a dbt package's files must be read again: those that have changed, and those that have to do with a
-- name that one such has. So an edit costs one property file and the models that it describes.
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local properties = require("vlroute.owners.dbt.properties")
local tables = require("vlroute.base.tables")

local changes = {}

---By path: the hash of a file, and then the names that it has to do with.
---@alias vlroute.DbtSurvey table<string, string[]>

local SNAPSHOTS = "snapshots/" -- only running a file of snapshots tells their names, so they all share this one

---@param root vlroute.Node
---@param scope vlroute.Scope
---@return string[]
local function names_in(root, scope)
  local names = tables.join(properties.subjects(root, "model", scope), properties.subjects(root, "seed", scope))
  names[#names + 1] = properties.list(root, "snapshots")[1] and SNAPSHOTS
  for _, source in ipairs(properties.list(root, "sources")) do -- another file may override it
    local name = source:get("name")
    names[#names + 1] = "sources/" .. (name and type(name.value) == "string" and name.value or "")
  end
  return names
end

---@param files vlroute.DbtFile[] # that have changed
---@param contents vlroute.DbtContents
---@param scope vlroute.Scope
---@param survey vlroute.DbtSurvey # gets their records
local function add_records(files, contents, scope, survey)
  contents:parse(files)
  for _, file in ipairs(files) do
    local record = { contents:hash(file), file.holds == "snapshot" and SNAPSHOTS or file.stem }
    if file.holds == "properties" then
      local root = problems.try(contents.yaml, contents, file) -- the reader tells of a fault
      record = tables.extend({ record[1] }, root and problems.try(names_in, root, scope) or models.NONE)
    end
    local twin = survey[file.path] -- two settings name its folder
    survey[file.path] = twin and tables.extend(record, tables.slice(twin, 2, #twin)) or record
  end
end

---@param record string[]
---@param names table<string, true>
---@return boolean
local function has_any(record, names)
  for i = 2, #record do
    if names[record[i]] then
      return true
    end
  end
  return false
end

---@param record string[]
---@param names table<string, true>
local function add_names(record, names)
  for i = 2, #record do
    names[record[i]] = true
  end
end

---@param files vlroute.DbtFile[]
---@param contents vlroute.DbtContents
---@param scope vlroute.Scope
---@param before vlroute.DbtSurvey
---@return table<string, true> # the paths of the files that need not be read again
---@return vlroute.DbtSurvey # of the files as they are
function changes.find(files, contents, scope, before)
  local survey, changed, fresh, names = {}, {}, {}, {}
  for _, file in ipairs(files) do
    local record = before[file.path]
    if record and record[1] == contents:hash(file) then
      survey[file.path], fresh[file.path] = record, true
    else
      changed[#changed + 1] = file
    end
  end
  add_records(changed, contents, scope, survey)
  for _, file in ipairs(next(fresh) and changed or models.NONE) do
    add_names(survey[file.path], names)
  end
  for path, record in pairs(before) do
    add_names(fresh[path] and models.NONE or record, names)
  end
  local is_spreading = next(names) ~= nil
  while is_spreading do
    is_spreading = false
    for path in pairs(fresh) do
      if has_any(survey[path], names) then
        add_names(survey[path], names)
        fresh[path], is_spreading = nil, true
      end
    end
  end
  return fresh, survey
end

return changes
