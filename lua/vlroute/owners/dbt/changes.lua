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

---@param files vlroute.DbtFile[]
---@param contents vlroute.DbtContents
---@param scope vlroute.Scope
---@param before vlroute.DbtSurvey
---@return vlroute.DbtSurvey # of the files as they are; one that has not changed has the same record
function changes.survey(files, contents, scope, before)
  local survey, changed = {}, {}
  for _, file in ipairs(files) do
    local record = before[file.path]
    if record and record[1] == contents:hash(file) then
      survey[file.path] = record
    else
      changed[#changed + 1] = file
    end
  end
  add_records(changed, contents, scope, survey)
  return survey
end

---Gives a function that tells one name for all those that files tie together.
---@param survey vlroute.DbtSurvey
---@return fun(name: string): string
local function tie(survey)
  local leaders = {}
  ---@param name string
  local function leader_of(name)
    while leaders[name] do
      leaders[name] = leaders[leaders[name]] or leaders[name] -- so that the next search is shorter
      name = leaders[name]
    end
    return name
  end
  for _, record in pairs(survey) do
    for i = 3, #record do
      local first, other = leader_of(record[2]), leader_of(record[i])
      leaders[other] = other ~= first and first or nil
    end
  end
  return leader_of
end

---@param files vlroute.DbtFile[]
---@param survey vlroute.DbtSurvey
---@param before vlroute.DbtSurvey
---@return vlroute.DbtFile[][] # the files to read again, in groups that have nothing to do with each other
function changes.groups(files, survey, before)
  local leader_of, is_stale = tie(survey), {}
  for path, record in pairs(before) do
    for i = 2, survey[path] ~= record and #record or 0 do
      is_stale[leader_of(record[i])] = true
    end
  end
  ---@param file vlroute.DbtFile
  local function group_of(file)
    return leader_of(survey[file.path][2] or file.path)
  end
  for _, file in ipairs(files) do
    if survey[file.path] ~= before[file.path] then
      is_stale[group_of(file)] = true
    end
  end
  local stale = tables.filter(files, function(file)
    return is_stale[group_of(file)]
  end)
  return tables.group(stale, group_of)
end

return changes
