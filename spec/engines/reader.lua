-- Someone who reads a site's published views, and has only the rights that a spec or an apply gives.
-- A stand-in cannot sign anyone in, so there its list of grants says who may read, and the deployer reads for them.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local Reader = {}
Reader.__index = Reader

Reader.DENIED = "denied"

function Reader.new(site, name)
  local principal, connection = site.harness.reader(site, name)
  local self = { site = site, principal = principal, grant = assert(site:engine():as_grant("select", principal)) }
  self.engine = connection and site:other_engine(connection)
  return setmetatable(self, Reader)
end

function Reader:is_listed(object, grant)
  return tables.filter(self.site:engine():list_grants({ object }, object.catalog)[object.id] or {}, function(held)
    return held.privilege == grant.privilege and held.principal == grant.principal
  end)[1] ~= nil
end

-- What else it takes to read a view of this table, each with the schema or catalog that it is on.
function Reader:needs(view, source)
  return tables.map(self.site:engine():needs(view, source, self.grant), function(need)
    return { object = self.site:place(need), grant = need }
  end)
end

-- The rows, as Site:rows gives them; or DENIED. Any other failure is its message.
function Reader:select(object, columns)
  if not self.engine and not self:is_listed(object, self.grant) then
    return Reader.DENIED
  end
  local engine = self.engine or self.site:engine()
  local rows, fault =
    problems.try(engine.query, engine, ("SELECT %s FROM %s"):format(columns or "*", engine:name(object)))
  engine:close()
  if fault then
    return fault.message:lower():find("denied") and Reader.DENIED or fault.message
  end
  return tables.keys(tables.set(tables.map(rows, function(row)
    return table.concat(row, " ")
  end)))
end

function Reader:grant_by_hand(view)
  local engine = self.site:engine()
  for _, need in ipairs(self.engine and self:needs(view, view) or {}) do
    self.site:run(need.object, engine:grant(need.object, need.grant))
  end
  self.site:run(view, engine:grant(view, self.grant))
end

function Reader:revoke_by_hand(view)
  self.site:run(view, self.site:engine():revoke(view, self.grant))
end

return Reader
