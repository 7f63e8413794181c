-- The old names that go on serving readers, as the API tells of them.
local clock = require("vlroute.base.clock")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")

---@class vlroute.KeptName
---@field relation vlroute.Relation
---@field model vlroute.Relation # that it serves
---@field to vlroute.Relation? # the name that took its place; nil if its model was removed
---@field until string # after that the janitor removes it, unless a known model still reads it

---@param former table<string, vlroute.FormerView>
---@param all table<string, vlroute.Snapshot>
---@return vlroute.KeptName[] # by name
return function(former, all)
  local kept = {}
  for id, view in pairs(former) do
    kept[relations.key(view) .. "\0" .. id] = view.keep_until
      and {
        relation = relations.of(view),
        model = relations.from_key(view.model),
        to = relations.of(snapshots.view(snapshots.served_by(view, all).views, view.key)),
        ["until"] = clock.format(view.keep_until),
      }
  end
  return tables.values(kept)
end
