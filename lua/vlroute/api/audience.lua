-- Whom a plan affects, in words that every format shows.
local details = require("vlroute.api.details")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@class vlroute.AffectedView
---@field name string
---@field fate "breaks"|"kept"|"check" # a model's query will fail; the name goes on serving; or someone should look
---@field says string # what happens to the view
---@field readers string[]
---@field exposures string[]

local RANKS = { breaks = 1, check = 2, kept = 3 }

---@param affected vlroute.AffectedResult
---@param quote fun(name: string): string
---@return string
local function what_happens(affected, quote)
  local change = affected.to and "moves to " .. quote(relations.show(affected.to))
    or affected.change == "removed" and "is removed"
    or "loses columns"
  return affected["until"] and ("%s, and its name is kept until %s"):format(change, affected["until"]) or change
end

---@param affected vlroute.AffectedResult
---@param quote fun(name: string): string
---@return vlroute.AffectedView
local function in_words(affected, quote)
  local breaks = affected.readers[1] and affected.change ~= "narrowed"
  return {
    name = relations.show(affected.relation),
    fate = affected["until"] and "kept" or breaks and "breaks" or "check",
    says = what_happens(affected, quote),
    readers = tables.map(affected.readers, function(reader)
      local how = tables.equal(reader.reads, affected.relation) and "" or ", as " .. relations.show(reader.reads)
      return details.legible(reader.title .. how)
    end),
    exposures = tables.map(affected.exposures, function(exposure)
      return details.legible(exposure.title)
    end),
  }
end

---@param plan vlroute.PlanResult
---@param quote (fun(name: string): string)? # for a name within `says`
---@return vlroute.AffectedView[] # the worst first
return function(plan, quote)
  local ranked = {}
  for _, affected in ipairs(plan.affected) do
    local view = in_words(affected, quote or tostring)
    tables.add_to(ranked, RANKS[view.fate], view)
  end
  return tables.join(table.unpack(tables.values(ranked)))
end
