-- What a manifest says of latest-version pointers besides its models' config: dbt's release, and a naming macro.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local pointers = {}

local MACRO = "generate_latest_version_pointer_alias"
local FLAG = "latest_version_pointer_enabled_by_default"
local BOOLEANS = tables.by_word({ [true] = "1 true t yes y on", [false] = "0 false f no n off" })

---From dbt 2 on, pointers are on unless a variable or the flag says otherwise.
---@param flags table<string, any> # of dbt_project.yml; it is changed
---@param version any # of the dbt that wrote a manifest
---@param env table<string, string>
function pointers.set_default(flags, version, env)
  if (tonumber(tostring(version):match("^%d+")) or 1) >= 2 then
    local asked = BOOLEANS[(env["DBT_" .. FLAG:upper()] or ""):lower()]
    flags[FLAG] = asked or asked == nil and flags[FLAG] ~= false
  end
end

---@param macros any # a manifest's, by id
---@param package string
---@return boolean
local function has_macro(macros, package)
  for id in pairs(type(macros) == "table" and macros or {}) do
    if tostring(id):sub(-#MACRO) == MACRO and id:match("^macro%.([^.]+)%.") == package then
      return true
    end
  end
  return false
end

---@param importer vlroute.DbtImporter # of a manifest
---@return fun(id: string): string? # what the macro in the project's files calls that node's pointer, if they can tell
local function ask_files(importer)
  local other = getmetatable(importer).new(importer.project, importer.config, importer.given, importer.inputs)
  local by_id = {}
  for _, node in ipairs(problems.try(require("vlroute.owners.dbt.files").read, other, problems.report()) or {}) do
    by_id[node.unique_id] = node.version and node
  end
  return function(id)
    return by_id[id] and problems.try(other.ctx.name_by_macro, "pointer", by_id[id]) or nil
  end
end

---dbt runs the project's own macro for a pointer's name only while it builds, so a manifest lacks the result. It is
---taken from the project's files. Failing that, a hook must give it.
---@param importer vlroute.DbtImporter
---@param macros any # the manifest's
---@param path string # the manifest
function pointers.follow_macro(importer, macros, path)
  if not has_macro(macros, importer.ctx.root_package) then
    return
  end
  local name_of
  function importer.ctx.name_by_macro(part, node)
    name_of = name_of or ask_files(importer)
    return part == "pointer" and name_of(node.unique_id) or nil
  end
  function importer.check_pointer(node, pointer)
    local written = node.config.latest_version_pointer
    local alias = type(written) == "table" and tostring(written.alias):match("^%s*(.-)%s*$")
    if (pointer == node.name or pointer == alias) and not importer.ctx.name_by_macro("pointer", node) then
      problems.raise({
        origin = { file = path },
        message = ("cannot tell what the project's own %s calls a pointer"):format(MACRO),
        help = "have the hook import in policies/dbt.lua return that name as `pointer`",
      })
    end
  end
end

return pointers
