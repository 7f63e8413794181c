-- A trial's steps that grant and revoke. They reach nothing outside its scratch schemas.
local engines = require("vlroute.engines")
local granting = require("vlroute.applying.granting")
local grants = require("vlroute.model.grants")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local access = {}

---@param attempt vlroute.Attempt # has surveyed its view
---@return vlroute.Grant[]? # nil if its catalog has no grants
---@return string? owner
function access.on_view(attempt)
  local view, owners = attempt.trial.object, {}
  local listed = attempt.engine.facts.has_grants
      and attempt.scratch:attempt("grant", view, function()
        local all, of_views = attempt.warehouse:list_grants({ view })
        owners = of_views
        return all[view.id]
      end)
    or nil
  return listed, owners[view.id]
end

---Gives what else the view's readers need, as far as that is on a scratch schema.
---@param attempt vlroute.Attempt
---@param wanted vlroute.Grant[]
---@return string[] # the rest
local function give_needs(attempt, wanted)
  local engine, view, given, withheld = attempt.engine, attempt.trial.object, {}, {}
  for _, grant in ipairs(wanted) do
    for _, need in ipairs(engine:needs(view, assert(attempt.source), grant)) do
      local object = engines.object(engine, { catalog = need.catalog, schema = need.schema }, view.site)
      local key = object.id .. grants.show(need)
      if not attempt.own_schemas[(need.schema or ""):lower()] then
        withheld[("%s on %s"):format(need.privilege, relations.show(object))] = true
      elseif not given[key] then
        given[key] = true
        attempt.scratch:run("grant", { object = object, statements = engine:grant(object, need) })
      end
    end
  end
  return tables.keys(withheld)
end

---Whatever else the config asks for, a principal gets only the right to read, which lets it change nothing.
---@param attempt vlroute.Attempt
---@return vlroute.Outcome
function access.grant(attempt)
  local engine, view = attempt.engine, attempt.trial.object
  if not engine.facts.has_grants then
    return { status = "skipped", detail = engine.facts.title .. " has no grants" }
  elseif not next(attempt.trial.principals) then
    return { status = "skipped", detail = "no grants are asked for" }
  end
  attempt.scratch:survey({ view })
  local present, owner = access.on_view(attempt)
  if not present then
    return { status = "warning", detail = view.catalog .. " has no grants, so an apply leaves out those asked for" }
  end
  local wanted = tables.map(tables.keys(attempt.trial.principals), function(principal)
    local reading = principal ~= owner and engine:as_grant("select", principal)
    return reading and { privilege = reading.privilege, principal = principal } or nil
  end)
  if not wanted[1] then
    return { status = "skipped", detail = "only the view's owner is named, who needs no grant" }
  end
  local withheld = give_needs(attempt, wanted)
  attempt.scratch:run("grant", { object = view, statements = granting.statements(engine, "grant", view, wanted) })
  attempt.granted = wanted
  local rest = withheld[1] and ("; not tried, since it would last: %s"):format(wording.series(withheld)) or ""
  return { detail = ("let %s read it%s"):format(wording.count(#wanted, "principal"), rest) }
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome?
function access.revoke(attempt)
  local view = attempt.trial.object
  if not attempt.granted then
    return nil
  end
  local statements = granting.statements(attempt.engine, "revoke", view, attempt.granted)
  attempt.scratch:run("grant", { object = view, statements = statements })
  return { detail = "took its grants back" }
end

return access
