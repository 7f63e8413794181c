-- Follows the variables that hold a secret, or lack their value, into a model's MODEL block and its query.
local header = require("vlroute.owners.files.header")
local problems = require("vlroute.base.problems")
local scanner = require("vlroute.native.sql")
local secrets = require("vlroute.base.secrets")
local sql = require("vlroute.owners.files.sql")
local tables = require("vlroute.base.tables")
local variables = require("vlroute.owners.files.variables")

---The variables that one model sees.
---@class vlroute.ModelVariables
---@field values table<string, any> # by name in lower case
---@field special table<string, vlroute.SpecialVariable> # likewise

local special_variables = {}

-- A model's name and gateway are public by nature, so only what is certainly a secret is refused there.
local PUBLIC = tables.words("name gateway")
local NEVER_SHOWN = tables.words("stamp enabled")

---@param render fun(text: string, dialect: vlroute.Dialect, scope: table): string, string?
---@param text string
---@param dialect vlroute.Dialect
---@param seen vlroute.ModelVariables
---@param mask string? # stands for each secret
---@return vlroute.SpecialVariable[] used
---@return string # the text with its variables put in
local function trace(render, text, dialect, seen, mask)
  local used = {}
  local function look_up(_, name)
    local special = seen.special[name]
    used[#used + 1] = special
    return special and special.secrecy and mask or seen.values[name]
  end
  return used, (render(text, dialect, setmetatable({}, { __index = look_up })))
end

---@param seen vlroute.ModelVariables
---@return table<string, any> # those that may be shown, even in an error
function special_variables.plain_values(seen)
  local plain = next(seen.special) and tables.merge(seen.values) or seen.values
  for name, special in pairs(seen.special) do
    if special.lacks or special.secrecy == "certain" then
      plain[name] = nil
    end
  end
  return plain
end

---Raises if one of these properties uses a variable that lacks its value, or would show a secret.
---@param file vlroute.ModelFile
---@param properties table<string, string?> # as written
---@param seen vlroute.ModelVariables
function special_variables.check_properties(file, properties, seen)
  for key, text in tables.sorted(next(seen.special) and properties or {}) do
    for _, special in ipairs(header.is_used(key) and trace(header.renderer(file, key), text, file.dialect, seen) or {}) do
      if special.lacks then
        problems.raise(tables.merge(special.lacks))
      elseif not NEVER_SHOWN[key] and (special.secrecy == "certain" or not PUBLIC[key]) then
        header.fail(
          file,
          key,
          ("the variable %s holds a secret, which the model's %s would show"):format(special.name, key),
          "use it only in the query; if it is no secret, give it a name without key, token or password"
        )
      end
    end
  end
end

---@param file vlroute.ModelFile
---@param seen vlroute.ModelVariables
---@return vlroute.SpecialVariable[] used
---@return string? masked
local function trace_query(file, seen)
  if not (next(seen.special) and file.text and file.has_variables) then
    return {}
  end
  return trace(variables.render, file.text:sub(file.first, file.last), file.dialect, seen, secrets.MASK)
end

---What a query reads is stored, and may be a URL with a password.
---@param model vlroute.DeclaredModel
---@param file vlroute.ModelFile
---@param seen vlroute.ModelVariables
---@param masked string
local function drop_secret_references(model, file, seen, masked)
  local read = tables.set(sql.query(file, seen.values).references or {})
  local shown = tables.set((scanner.scan(masked, file.dialect.syntax) or {}).references or {})
  model.references = model.references
    and tables.filter(model.references, function(reference)
      return shown[reference] or not read[reference]
    end)
end

---A model can be routed without its secrets, so one that is missing only keeps it from being built.
---@param model vlroute.DeclaredModel # described; its obstacle and its references may change
---@param file vlroute.ModelFile
---@param seen vlroute.ModelVariables
function special_variables.check_query(model, file, seen)
  local used, masked = trace_query(file, seen)
  for _, special in ipairs(used) do
    if special.lacks and (secrets.is_secret_name(special.unset) or secrets.is_secret_name(special.name)) then
      model.obstacle = model.obstacle or special.lacks.message
    elseif special.lacks then
      problems.raise(tables.merge(special.lacks))
    elseif special.secrecy == "certain" then
      drop_secret_references(model, file, seen, assert(masked))
    end
  end
end

---@param file vlroute.ModelFile
---@param seen vlroute.ModelVariables
---@return string? # the query with a mask for each secret, if it holds any
function special_variables.masked_query(file, seen)
  local used, masked = trace_query(file, seen)
  for _, special in ipairs(used) do
    if special.secrecy then
      return masked
    end
  end
end

return special_variables
