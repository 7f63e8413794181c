-- The program collects garbage late, since most of what it makes lives until it ends. Some work is not like that.
local collector = {}

-- How much the heap grows, in percent, before its young part is collected, and before all of it is.
local YOUNG, ALL = 10, 1000

local Restore = {
  __close = function(saved)
    collectgarbage(saved.mode)
  end,
}

---Has garbage collected while it is young. To begin costs one collection of everything.
---@return table # close it to end that
function collector.hasten()
  local saved = setmetatable({ mode = collectgarbage("generational", YOUNG, ALL) }, Restore)
  collectgarbage("step") -- or Lua would first use up the credit that the program starts with
  return saved
end

---Puts off the next collection, before work that keeps most of what it makes. A heap that is already larger gets no
---such leave, or a script that repeats the work would never collect.
---@param kibibytes integer # by how much more the heap may grow till then
function collector.postpone(kibibytes)
  if collectgarbage("count") < kibibytes then
    collectgarbage("step", -kibibytes) -- a negative step is credit
  end
end

return collector
