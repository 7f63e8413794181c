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
function pointers.has_macro(macros, package)
  for id in pairs(type(macros) == "table" and macros or {}) do
    if tostring(id):match("^macro%.([^.]+)%.[%w_]-" .. MACRO .. "$") == package then
      return true
    end
  end
  return false
end

---dbt runs that macro only while it builds, so a manifest lacks its result. A hook must give the name.
---@param node vlroute.DbtNode
---@param pointer string # as `import` gave it
---@param macro vlroute.Origin
function pointers.require_chosen(node, pointer, macro)
  local written = node.config.latest_version_pointer
  if pointer == node.name or pointer == tostring(type(written) == "table" and written.alias):match("^%s*(.-)%s*$") then
    problems.raise({
      origin = macro,
      message = ("cannot tell what the project's own %s calls a pointer"):format(MACRO),
      help = "have the hook import in policies/dbt.lua return that name as `pointer`",
    })
  end
end

return pointers
