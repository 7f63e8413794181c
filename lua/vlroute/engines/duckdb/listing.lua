-- DuckDB reads all that is attached whatever is asked, so catalogs that are listed together cost one listing.
local fs = require("vlroute.base.fs")
local instance = require("vlroute.engines.duckdb.instance")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---A name means one file at a time, and a file has one name.
---@param requests vlroute.ListingRequest[]
---@return table<string, vlroute.ListingRequest>[] # those that can be attached together, by name in lower case
local function rounds_of(requests)
  local rounds, files = {}, {}
  for _, request in ipairs(requests) do
    local name, file = assert(request.catalog.catalog):lower(), fs.canonical(request.catalog.site)
    if not rounds[1] or rounds[#rounds][name] or files[file] then
      rounds[#rounds + 1], files = {}, {}
    end
    rounds[#rounds][name], files[file] = request, true
  end
  return rounds
end

---@param _engine vlroute.DuckDBEngine
---@param requests vlroute.ListingRequest[]
return function(_engine, requests)
  for _, round in ipairs(rounds_of(requests)) do
    local attached = tables.filter(tables.keys(round), function(name)
      local request = round[name]
      local engine = request.engine --[[@as vlroute.DuckDBEngine]]
      local exists, fault = problems.try(engine.attach, engine, request.catalog)
      request.fault = fault
      return exists
    end)
    if attached[1] then
      local listings, fault = problems.try(instance.list, attached)
      for _, name in ipairs(attached) do
        round[name].listing, round[name].fault = listings and listings[name], fault
      end
    end
  end
end
