-- The program collects garbage late, since most of what it makes lives until it ends. Some work is not like that.
local collector = {}

local GROWTH_PERCENT = 140

local Restore = {
  __close = function(saved)
    collectgarbage("setpause", saved.percent)
  end,
}

---Has garbage collected sooner, which costs time and saves memory.
---@return table # close it to end that
function collector.hasten()
  return setmetatable({ percent = collectgarbage("setpause", GROWTH_PERCENT) }, Restore)
end

return collector
