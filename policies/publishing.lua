-- Which views a model gets, who may read them, and SQL that runs after one is published.
-- The first two carry out a gateway's `publish` setting.

---@class vlroute.PublishingContext: vlroute.EnvironmentContext # but `views` has no `environment` and no `publisher`
---@field name fun(relation: {catalog: string?, schema: string, name: string?}): string # a view or schema, in SQL
---@field quote fun(name: string): string # one identifier, such as a role
---@field literal fun(text: string): string

---@class vlroute.Publishing
local publishing = {}

local NONE = {}
local ONE_CHARACTER = "[^\128-\191][\128-\191]*"

---@param text string
---@return string
local function lower(text)
  return text:find("[\128-\255]") and require("vlroute").resolver.fold(text, "duckdb") or text:lower()
end

---Each piece between stars takes the first place that fits it, so no choice is ever tried again.
---@param glob string
---@return fun(text: string): boolean # takes text in lower case
local function compile_glob(glob)
  local pieces = {}
  for piece in (lower(glob) .. "*"):gmatch("([^*]*)%*") do
    pieces[#pieces + 1] = piece:gsub("[%^$()%%.%[%]+-]", "%%%0"):gsub("%?", ONE_CHARACTER)
  end
  pieces[1] = "^" .. pieces[1]
  pieces[#pieces] = pieces[#pieces] ~= "" and pieces[#pieces] .. "$" or nil
  return function(text)
    local last = 0 ---@type integer?
    for i = 1, #pieces do
      last = select(2, text:find(pieces[i], last + 1))
      if not last then
        return false
      end
    end
    return true
  end
end

---@alias vlroute.ModelTest fun(model: vlroute.RoutedModel): boolean

---By a pattern's prefix: each makes a test of what follows it.
---@type table<string, fun(text: string): vlroute.ModelTest>
local KINDS = {}

function KINDS.name(glob)
  local fits = compile_glob(glob)
  return function(model)
    return fits(lower((model.schema or "") .. "." .. model.name))
  end
end

function KINDS.tag(glob)
  local fits = compile_glob(glob)
  return function(model)
    for tag in pairs(model.tags) do
      if fits(lower(tag)) then
        return true
      end
    end
    return false
  end
end

function KINDS.access(level)
  return function(model)
    return model.access == level
  end
end

function KINDS.path(glob)
  local parts = {}
  for part in glob:gmatch("[^/]+") do
    parts[#parts + 1] = part ~= "." and part or nil
  end
  local fits = compile_glob(table.concat(parts, "/"))
  parts[#parts + 1] = "*"
  local holds = compile_glob(table.concat(parts, "/"))
  return function(model)
    local path = lower(model.path)
    return fits(path) or holds(path)
  end
end

---@type table<string, {kind: string, test: vlroute.ModelTest}>
local compiled = {}

---@param patterns string[]?
---@param model vlroute.RoutedModel
---@param by_access boolean # try the patterns of access levels, or else all the others
---@return string? # the first that matches
local function first_match(patterns, model, by_access)
  for _, pattern in ipairs(patterns or NONE) do
    if not compiled[pattern] then
      local kind, rest = pattern:match("^(%l+):(.*)")
      compiled[pattern] = { kind = kind, test = KINDS[kind or "name"](rest or pattern) }
    end
    if (compiled[pattern].kind == "access") == by_access and compiled[pattern].test(model) then
      return pattern
    end
  end
end

---A model's access level may be unknown, so it is read only where no other pattern settles the matter.
---@param model vlroute.RoutedModel
---@param publish vlroute.Publish
---@return boolean is_published
---@return string reason
local function choose(model, publish)
  local include, included = publish.include, nil
  local excluded = first_match(publish.exclude, model, false)
  if include and not excluded then
    included = first_match(include, model, false) or first_match(include, model, true)
    if not included then
      return false, "nothing in publish.include matches: [" .. table.concat(include, ", ") .. "]"
    end
  end
  excluded = excluded or first_match(publish.exclude, model, true)
  if excluded then
    return false, "publish.exclude has " .. excluded
  end
  return true, included and "publish.include has " .. included or "nothing in publish.exclude matches"
end

---One view, under the model's own name in its route, unless `publish` leaves the model out.
---@param model vlroute.RoutedModel
---@param ctx vlroute.RouteContext
---@return table[] views
---@return string reason
function publishing.views(model, ctx)
  local publish, is_published, reason = ctx.gateway.publish, true, "every model gets one view"
  if publish and (publish.include or publish.exclude) then
    is_published, reason = choose(model, publish)
  end
  if not is_published then
    return {}, reason
  end
  return { { key = "main", catalog = model.route, schema = model.schema, name = model.name } }, reason
end

---The gateway's grants hold in prod alone. The model's own hold everywhere, as they do on its owner's view.
---@param route vlroute.Route
---@param ctx vlroute.EnvironmentContext
---@return table<string, string[]> # principals by privilege, sorted
function publishing.grants(route, ctx)
  local publish = ctx.gateway.publish
  if not publish then
    return {}
  end
  local grants, seen = {}, {}
  local of_gateway = ctx.environment.is_prod and publish.grants or NONE
  for _, asked in ipairs({ of_gateway, publish.owner_grants and route.model.grants or NONE }) do
    for written, principals in pairs(asked) do
      local privilege = written:lower()
      for _, principal in ipairs(principals) do
        if not seen[privilege .. "\0" .. principal] then
          seen[privilege .. "\0" .. principal] = true
          grants[privilege] = grants[privilege] or {}
          table.insert(grants[privilege], principal)
        end
      end
    end
  end
  for _, principals in pairs(grants) do
    table.sort(principals)
  end
  return grants
end

---A view is published again when its statements change, and they run with each publish, so they must be safe to repeat.
---@param _route vlroute.Route
---@param _ctx vlroute.PublishingContext
---@return string[] statements
function publishing.statements(_route, _ctx)
  return {}
end

return publishing
