-- Works out which models of a development environment read a preview table rather than their main one.
-- SQLMesh decides that when it plans and does not store it, so today's state can give the other answer.
local clock = require("vlroute.base.clock")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local FORWARD_ONLY, INDIRECT_NON_BREAKING, METADATA = 3, 5, 6

-- Kinds whose tables cannot be filled from a later date than their start.
local FILLED_WHOLE = tables.words([[FULL VIEW MANAGED SCD_TYPE_2 SCD_TYPE_2_BY_TIME SCD_TYPE_2_BY_COLUMN
  INCREMENTAL_BY_UNIQUE_KEY INCREMENTAL_BY_PARTITION INCREMENTAL_UNMANAGED]])

---@class vlroute.SqlmeshNode
---@field entry vlroute.SqlmeshEntry
---@field parents string[]
---@field start number? # its own, or its parents' earliest
---@field is_clean boolean? # its children may use their main tables

---@param time (string|number)?
---@return number? # nil for a relative time, such as "1 week ago"
local function seconds(time)
  local milliseconds = tonumber(time or "")
  return milliseconds and milliseconds / 1000 or time and clock.parse(tostring(time))
end

---@param node vlroute.SqlmeshNode # whose parents are all clean
---@param planned_from number?
---@return boolean is_main
---@return boolean is_clean
local function decide(node, planned_from)
  local entry, snapshot = node.entry, node.entry.snapshot
  local kind, category = snapshot.node.kind or {}, entry.change_category
  local starts_late = node.start and planned_from and planned_from > node.start
  local is_partial = kind.auto_restatement_cron
    or (starts_late and FILLED_WHOLE[entry.kind_name] and not snapshot.has_intervals)
  local shares_table = entry.forward_only
    or category == FORWARD_ONLY
    or category == INDIRECT_NON_BREAKING
    or (kind.forward_only and category ~= METADATA)
  if not is_partial and not shares_table then
    return true, true
  end
  local is_reused = category == INDIRECT_NON_BREAKING
    and snapshot.has_intervals
    and (entry.forward_only or entry.kind_name ~= "VIEW")
  local is_main = snapshot.unpaused_ts ~= nil or is_reused
  return is_main, is_main and not is_partial
end

---@param environment vlroute.SqlmeshEnvironment
---@return vlroute.SqlmeshNode[] # parents first
---@return table<string, vlroute.SqlmeshNode> # by name
local function sorted(environment)
  local by_name = {}
  local nodes = tables.map(environment.snapshots, function(entry)
    local parents = tables.map(entry.parents, function(parent)
      return parent.name
    end)
    by_name[entry.name] = { entry = entry, parents = parents }
    return by_name[entry.name]
  end)
  return resolver.sort(nodes, by_name), by_name
end

---@param environment vlroute.SqlmeshEnvironment
---@return table<string, boolean> is_preview # by name
return function(environment)
  if environment.name == "prod" then
    return {}
  end
  local is_preview, planned_from = {}, seconds(environment.start_at)
  local order, by_name = sorted(environment)
  for _, node in ipairs(order) do
    local entry, earliest = node.entry, math.huge
    local may_deploy = entry.virtual_environment_mode ~= "dev_only"
    for _, name in ipairs(node.parents) do
      local parent = by_name[name] or {}
      may_deploy = may_deploy and parent.is_clean ~= false
      earliest = math.min(earliest, parent.start or math.huge)
    end
    node.start = seconds(entry.snapshot.node.start) or earliest
    local is_main, is_clean = entry.snapshot.unpaused_ts ~= nil, false
    if may_deploy then
      is_main, is_clean = decide(node, planned_from)
    end
    is_preview[entry.name] = not is_main
    node.is_clean = is_clean
  end
  return is_preview
end
