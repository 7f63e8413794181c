-- Finds the kept names whose time is up, but which a known model still reads. The janitor leaves those.
local KnownReaders = require("vlroute.model.known_readers")
local clock = require("vlroute.base.clock")
local environments = require("vlroute.store.environments")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@param view vlroute.FormerView
---@param readers vlroute.KnownReader[]
---@param environment string
---@return vlroute.Problem
local function warning(view, readers, environment)
  return {
    message = ("%s was to end at %s, and stays since it is still read by:"):format(
      relations.show(view),
      clock.format(assert(view.keep_until))
    ),
    notes = tables.map(readers, function(reader)
      return reader.title
    end),
    help = ("change and apply them; or end it with `vlroute apply %s --keep-old 0s --allow-removals`"):format(
      environment
    ),
  }
end

---Call it before the warehouse is opened, since finding readers may read an owner's state.
---@param store vlroute.Store
---@param terms vlroute.SweepTerms
---@param find_readers fun(stored: vlroute.Environment): vlroute.KnownReaders, vlroute.Problem?
---@param report vlroute.Report
---@return table<string, true> # ids of the views
return function(store, terms, find_readers, report)
  local spared, forgotten = {}, tables.set(terms.forget)
  for _, header in ipairs((store:scan(format.ENVIRONMENTS))) do
    local name = header.name
    local is_staying = not terms.only and not (terms.expiries[name] or {}).is_expired
    local due = tables.filter(is_staying and store:scan(format.former(name)) or {}, function(view)
      return view.keep_until and view.keep_until <= terms.now and not forgotten[view.catalog]
    end)
    if due[1] then
      local known, doubt = find_readers(environments.load(store, name))
      report:add_all({ doubt })
      for _, view in ipairs(due) do
        local readers = known:of({ view }, nil, KnownReaders.uses_views).readers
        if readers[1] then
          spared[view.id] = true
          report:warn(warning(view, readers, name))
        end
      end
    end
  end
  return spared
end
