-- The problems that `check` found, each tied to the files of a repository, as code hosts want them.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")

---@class vlroute.Finding
---@field severity "error"|"warning"
---@field text string # as on a terminal, without the severity
---@field places vlroute.Origin[] # the main one first; from the repository's root, or absolute if outside it

local MOST_PLACES = 20

---The nearest folder with a .git, else the current one.
---@return string
local function repository_root()
  local here = fs.canonical(".")
  local folder = here
  while folder ~= "/" do
    if fs.is_folder(folder .. "/.git") or fs.is_file(folder .. "/.git") then
      return folder
    end
    folder = fs.folder(folder)
  end
  return here
end

---A problem's own place, then those that its notes begin with: the sides of a conflict.
---@param problem vlroute.Problem
---@return vlroute.Origin[]
local function places_of(problem)
  local places = { problem.origin }
  for _, note in ipairs(table.move(problem.notes or {}, 1, MOST_PLACES, 1, {})) do
    local place = note:match("^(.-): ") or ""
    local file, line = place:match("^(.+):(%d+)$")
    places[#places + 1] = { file = file or place, line = math.tointeger(tonumber(line)) }
  end
  -- A setting may have come from a variable or a flag, and a model from the store.
  return tables.filter(places, function(place)
    return fs.is_file(place.file)
  end)
end

---Stands for a problem that has no file, since GitHub refuses a SARIF result without one.
---@param options {config: string?, projects: string[]?}
---@return vlroute.Origin?
local function first_config(options)
  local file = options.config
  if not file or not fs.is_file(file) then
    file = sources.any_file(options.projects and options.projects[1] or ".")
  end
  return file and { file = file }
end

---@param result {errors: vlroute.Problem[], warnings: vlroute.Problem[]}
---@param options {config: string?, projects: string[]?}
---@return vlroute.Finding[] # errors first, since hosts show only so many
return function(result, options)
  local root = fs.join(repository_root(), "")
  local fallback = first_config(options)
  local function in_repository(place)
    local file = fs.canonical(place.file)
    return { file = file:sub(1, #root) == root and file:sub(#root + 1) or file, line = place.line }
  end
  return tables.map(tables.join(result.errors, result.warnings), function(problem)
    local places = places_of(problem)
    return {
      severity = problem.severity,
      text = problems.format(problem):gsub("^%a+: ", ""),
      places = tables.map(places[1] and places or { fallback }, in_repository),
    }
  end)
end
