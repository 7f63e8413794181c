-- Brings the records of an older format up to the present one.
--
-- STEPS[n] changes, in place, a table of all the records of format n, by key, to
-- format n + 1. Each released format has a frozen store beside this file, which a spec opens.

---@class vlroute.Migrations
local migrations = {}

---@type table<integer, fun(records: table<string, any>)>
migrations.STEPS = {}

---@param records table<string, any>
---@param version integer # the format to reach
function migrations.upgrade(records, version)
  while records.meta.format < version do
    migrations.STEPS[records.meta.format](records)
    records.meta.format = records.meta.format + 1
  end
end

return migrations
