-- Finds a dbt project's files, as dbt does.
local fs = require("vlroute.base.fs")
local ignore = require("vlroute.formats.ignore_patterns")
local problems = require("vlroute.base.problems")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")

local layout = {}

local ROOT = "<project>/" -- anchors a pattern, which would otherwise match at any depth
local FOLDERS = {
  model = "models",
  seed = "seeds",
  snapshot = "snapshots",
  macro = "macros",
  analysis = "analyses",
  test = "tests",
  ["function"] = "functions",
}
-- What these settings were called before dbt 1.0. dbt still takes them.
local OLD_KEYS = { ["model-paths"] = "source-paths", ["seed-paths"] = "data-paths" }
local PROPERTIES = tables.words("yml yaml")
local DEFINING = { model = tables.words("sql py"), snapshot = tables.words("sql"), seed = tables.words("csv") }
local JINJA, TEMPLATES = tables.words("j2 jinja jinja2"), tables.words("sql md")

---@class vlroute.DbtFile
---@field path string # within the project
---@field file string # from the current directory
---@field inner string # within its folder of models, seeds or the like
---@field stem string # its name without the extension
---@field extension string # in lower case, and without a suffix for Jinja
---@field kind "model"|"seed"|"snapshot"|"macro"|"analysis"|"test"|"function"|"docs"
---@field holds ("model"|"seed"|"snapshot"|"properties")? # what it defines or describes, if any nodes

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
  key = not file:get(key) and OLD_KEYS[key] or key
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

---@param name string # a file's
---@param has_jinja_extensions boolean?
---@return string? stem
---@return string? extension # nil for a hidden file and an editor's copy, which dbt skips
local function split(name, has_jinja_extensions)
  local stem, extension = name:match("^([^.#~].*)%.(%w+)$")
  extension = extension and extension:lower()
  if has_jinja_extensions and JINJA[extension] then
    stem, extension = split(stem or "")
    return stem, TEMPLATES[extension] and extension
  end
  return stem, extension
end

---@param folder string # the project's
---@param file vlroute.Node # its dbt_project.yml
---@param scope vlroute.Scope
---@param kinds table<string, string>? # the kinds of file to find, each with its default folder
---@param has_jinja_extensions boolean? # so orders.sql.j2 is the model orders
---@return vlroute.DbtFile[]
function layout.files(folder, file, scope, kinds, has_jinja_extensions)
  local found, is_ignored = {}, read_ignored(folder)
  for kind, default in tables.sorted(kinds or FOLDERS) do
    local defining = DEFINING[kind] or {}
    for _, root in ipairs(layout.folders(file, kind .. "-paths", default, scope)) do
      local within, from_here = fs.join(root, ""), fs.join(folder, fs.join(root, ""))
      for _, inner in ipairs(fs.list(fs.join(folder, root))) do
        local path = within .. inner
        local stem, extension = split(fs.name(inner), has_jinja_extensions)
        if extension and not is_ignored(path) then
          found[#found + 1] = {
            path = path,
            file = from_here .. inner,
            inner = inner,
            stem = stem,
            extension = extension,
            kind = kind,
            holds = PROPERTIES[extension] and "properties" or defining[extension] and kind or nil,
          }
        end
      end
    end
  end
  return found
end

return layout
