-- Decides which development environments have expired, by their records and by the word of their tables' owners.
local clock = require("vlroute.base.clock")
local environments = require("vlroute.store.environments")
local owners = require("vlroute.owners")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local expiry = {}

---@class vlroute.Expiry
---@field is_expired boolean # the whole environment goes
---@field dropped table<string, true> # ids of the projects whose owner has let it go, so that their views go
---@field kept table<string, string> # by the id of each other project: why its views stay

---An environment also has copies of prod's records, of projects that have no part in it.
---@param stored vlroute.Environment
---@return table<string, vlroute.Owner> # by the id of each project that has a part
local function parts_of(stored)
  local header, parts = assert(stored.header), {}
  local applied = tables.merge(header.homes, header.deployments)
  for _, snapshot in tables.sorted(stored.snapshots) do
    if snapshot.views[1] or applied[snapshot.project_id] then
      parts[snapshot.project_id] = parts[snapshot.project_id] or owners.named(snapshot.built_by)
    end
  end
  return parts
end

---@param expires_at integer?
---@return string
local function how_long(expires_at)
  return expires_at and "until " .. clock.format(expires_at) or "for good"
end

---@param lifetime vlroute.Lifetime?
---@param owner vlroute.Owner
---@param own integer? # when the environment expires without a word from an owner
---@return string
local function why_kept(lifetime, owner, own)
  if lifetime then
    return lifetime.fault and "SQLMesh's state cannot be read" or "SQLMesh keeps it " .. how_long(lifetime.expires_at)
  end
  local doubt = owner.lifetimes and "no state at hand says that SQLMesh has let it go, so " or ""
  return ("%svlroute keeps it %s"):format(doubt, how_long(own))
end

---@param fault vlroute.Problem
---@return vlroute.Problem
local function unreadable(fault)
  return {
    message = "SQLMesh's state cannot be read, so the environments that expire with it stay",
    notes = tables.join(
      { (fault.origin and problems.place(fault.origin) .. ": " or "") .. fault.message },
      fault.notes or {}
    ),
    help = ("%s; or expire an environment yourself, with `vlroute invalidate ENV`"):format(
      fault.help or "let vlroute read that state"
    ),
  }
end

---@param stored vlroute.Environment
---@param finder_of fun(owner: vlroute.Owner): vlroute.FindLifetime
---@param config vlroute.Config
---@param now integer
---@param report vlroute.Report
---@return vlroute.Expiry
local function judge(stored, finder_of, config, now, report)
  local header, parts = assert(stored.header), parts_of(stored)
  local dropped, lifetimes, is_mixed = {}, {}, false
  for id, owner in tables.sorted(parts) do
    local lifetime = owner.lifetimes and finder_of(owner)(header, id) or nil
    if lifetime and lifetime.fault then
      report:warn(unreadable(lifetime.fault))
    end
    lifetimes[id], dropped[id] = lifetime, lifetime and lifetime.is_over or nil
    is_mixed = is_mixed or not owner.lifetimes or dropped[id]
  end
  local own, kept, may_be_extended = header.expires_at, {}, false
  if header.expires_with_owner and is_mixed then -- one owner's date does not bind the others' models
    own = environments.expiry(config, header.name, header.applied_at)
  end
  for id, owner in pairs(parts) do
    if not dropped[id] then
      kept[id], may_be_extended = why_kept(lifetimes[id], owner, own), may_be_extended or lifetimes[id] ~= nil
    end
  end
  local is_due = own ~= nil and own <= now and not (header.expires_with_owner and may_be_extended)
  return { is_expired = is_due or next(dropped) ~= nil and not next(kept), dropped = dropped, kept = kept }
end

---Call it before the warehouse is opened, since an owner's state may be in the same DuckDB file.
---@param store vlroute.Store
---@param config vlroute.Config
---@param options vlroute.Options
---@param terms {now: integer, only: string?}
---@param report vlroute.Report
---@return table<string, vlroute.Expiry> # by name; prod has none
function expiry.find(store, config, options, terms, report)
  local now, finders, found = terms.now, {}, {}
  ---@param owner vlroute.Owner
  local function finder_of(owner)
    finders[owner] = finders[owner] or require(owner.lifetimes)(config, options, now)
    return finders[owner]
  end
  for _, header in ipairs((store:scan(format.ENVIRONMENTS))) do
    local name = header.name
    if name ~= "prod" and name == (terms.only or name) then
      local is_settled = environments.is_expired(header, now) and not header.expires_with_owner
      found[name] = is_settled and { is_expired = true, dropped = {}, kept = {} }
        or judge(environments.load(store, name), finder_of, config, now, report)
    end
  end
  return found
end

---Says why an environment that the janitor was asked to remove stays, whole or in part.
---@param name string
---@param found vlroute.Expiry?
---@return vlroute.Problem?
function expiry.why_not(name, found)
  if name == "prod" then
    return { message = "prod never expires", help = "name a development environment, or none" }
  elseif not found then
    local message = ("there is no environment %s"):format(name)
    return { severity = "warning", message = message, help = "`vlroute environments` lists them" }
  elseif found.is_expired then
    return nil
  end
  local is_partial, projects, notes = next(found.dropped) ~= nil, {}, {}
  for id, reason in tables.sorted(found.kept) do
    tables.add_to(projects, reason, id)
  end
  for reason, ids in tables.sorted(projects) do
    table.insert(notes, ("for %s %s, %s"):format(ids[2] and "projects" or "project", wording.series(ids), reason))
  end
  local message = is_partial and "environment %s loses only the views that SQLMesh has let go, as it holds other models"
    or "environment %s has not expired, so it stays"
  return {
    severity = is_partial and "warning" or "error",
    message = message:format(name),
    notes = notes,
    help = ("to remove it now, run `vlroute invalidate %s` first"):format(name),
  }
end

return expiry
