-- Finds a dbt project's files, as dbt does.
local fs = require("vlroute.base.fs")
local ignore = require("vlroute.formats.ignore_patterns")
local problems = require("vlroute.base.problems")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")

local layout = {}

local ROOT = "<project>/" -- anchors a pattern, which would otherwise match at any depth
local FOLDERS = { model = "models", seed = "seeds", snapshot = "snapshots", macro = "macros", analysis = "analyses" }

---@class vlroute.DbtFile
---@field path string # within the project
---@field file string # from the current directory
---@field inner string # within its folder of models, seeds or the like
---@field extension string
---@field kind "model"|"seed"|"snapshot"|"macro"|"analysis"|"docs"

---Reads .dbtignore, whose lines are git's: the last that matches decides.
---@param folder string
---@return fun(path: string): boolean
local function read_ignored(folder)
  local file, rules = fs.join(folder, ".dbtignore"), {}
  for line in (fs.is_file(file) and fs.read(file) or ""):gmatch("[^\n]+") do
    local negation, pattern, slash = line:match("^(!?)(.-)(/?)%s*$")
    if pattern ~= "" and not line:find("^#") then
      local glob = ROOT .. (pattern:find("/") and pattern:gsub("^/", "") or "**/" .. pattern)
      local matches = ignore({ glob .. "/**/*", slash == "" and glob or nil })
      rules[#rules + 1] = { is_ignored = negation == "", matches = matches }
    end
  end
  return function(path)
    for i = #rules, 1, -1 do
      if rules[i].matches(ROOT .. path) then
        return rules[i].is_ignored
      end
    end
    return false
  end
end

---A setting of dbt_project.yml that names folders.
---@param file vlroute.Node
---@param key string
---@param default string
---@param scope vlroute.Scope
---@return string[]
function layout.folders(file, key, default, scope)
  local node = file:get(key)
  local folders, fault = scopes.value(node, scope)
  if type(folders) ~= "table" then
    folders = { folders or default }
  end
  return tables.map(folders, function(folder)
    if fault or type(folder) ~= "string" then
      problems.raise({
        origin = assert(node):origin(),
        message = ("cannot read %s: %s"):format(key, fault and fault.template_fault or "it should name folders"),
        help = "write the folders out",
      })
    end
    return fs.normalize(folder)
  end)
end

---@param folder string # the project's
---@param file vlroute.Node # its dbt_project.yml
---@param scope vlroute.Scope
---@param kinds table<string, string>? # the kinds of file to find, each with its default folder
---@return vlroute.DbtFile[]
function layout.files(folder, file, scope, kinds)
  local found, is_ignored = {}, read_ignored(folder)
  for kind, default in tables.sorted(kinds or FOLDERS) do
    for _, root in ipairs(layout.folders(file, kind .. "-paths", default, scope)) do
      for _, inner in ipairs(fs.list(fs.join(folder, root))) do
        local path = fs.join(root, inner)
        local extension = fs.name(inner):match("^[^.#~].*%.(%a+)$") -- dbt skips hidden files and editors' copies
        if extension and not is_ignored(path) then
          found[#found + 1] =
            { path = path, file = fs.join(folder, path), inner = inner, extension = extension, kind = kind }
        end
      end
    end
  end
  return found
end

return layout
