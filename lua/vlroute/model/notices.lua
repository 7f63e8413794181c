-- What a view's comment tells its readers before its description: that it has moved, or is to end.
local clock = require("vlroute.base.clock")
local relations = require("vlroute.model.relations")

local notices = {}

local ENDING = "This name ends after %s."
local DEPRECATED = "Deprecated: it may be removed after %s."

---@param keep_until integer
---@param successor vlroute.Relation? # nil if its model is no more
---@return string
function notices.of_kept_name(keep_until, successor)
  local news = successor and ("Moved to %s. "):format(relations.show(successor))
    or "Its model was removed, so its rows no longer change. "
  return news .. ENDING:format(clock.format(keep_until):sub(1, #"YYYY-MM-DD"))
end

---@param snapshot vlroute.Snapshot
---@param view vlroute.View|vlroute.FormerView
---@return string? # all of the view's comment but its mark
function notices.describe(snapshot, view)
  local description = view.shape and view.shape.description or snapshot.description or snapshot.comment
  local notice = view.notice or snapshot.deprecation_date and DEPRECATED:format(snapshot.deprecation_date)
  if not notice then
    return description
  end
  return (description or "") == "" and notice or notice .. "\n\n" .. description
end

---Takes apart what `describe` gave.
---@param text string?
---@return string? description
---@return string? notice # if it is that of a kept name
function notices.split(text)
  local first, rest = ((text or "") .. "\n\n"):match("^(.-)\n\n(.*)$")
  local is_kept = first:find(ENDING:format("[%d%-]+") .. "$")
  if is_kept or first:find("^" .. DEPRECATED:format("[%d%-]+") .. "$") then
    return rest ~= "" and rest:sub(1, -3) or nil, is_kept and first
  end
  return text
end

return notices
